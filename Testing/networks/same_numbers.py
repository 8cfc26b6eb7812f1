"""For `make test-torch`: one environment writes every network's maps of the sample exam, and another compares its own.

python -m Testing.networks.same_numbers write|compare FILE
"""

import os
import sys

import numpy as np
import SimpleITK as sitk

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.methods.table import NETWORKS, installed_torch
from MaterialDecompositionLib.simulation.sample import sample_exam

# In any voxel: mg/mL, and for the masks no voxel at all. Iodine is stored in steps of about 0.01.
LARGEST_DIFFERENCE = {"iodine": 0.02, "ha": 1.0, "soft_tissue": 1.0, "bone": 0}


def maps_of(pair):
    results = {method: decompose(*pair, method=method, energies=("90kV", "Sn150kV")) for method in NETWORKS}
    return {
        f"{method} {name}": sitk.GetArrayFromImage(getattr(maps, name)).astype(np.float32)
        for method, maps in results.items()
        for name in LARGEST_DIFFERENCE
    }


def main(action, path):
    # bfloat16 is used only where torch can tell that the processor has it, and its own test bounds what it changes.
    os.environ["MATERIAL_DECOMPOSITION_PRECISION"] = "float32"
    pair = sample_exam(192).phases["Venous"]
    if action == "write":
        np.savez(path, **maps_of(pair))
        return 0
    print(f"torch {installed_torch()} with NumPy {np.__version__}; the largest difference in any voxel:")
    failed = False
    with np.load(path) as written:
        for name, values in maps_of(pair).items():
            difference = np.abs(values - written[name]).max()
            differs = not difference <= LARGEST_DIFFERENCE[name.split()[1]]
            print(f"  {name:<24}{difference:.5f}{'  TOO LARGE' if differs else ''}")
            failed |= differs
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
