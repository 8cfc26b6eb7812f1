"""The targets of the derived maps. Their truth comes from what each voxel was made of."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...core.arrays import Array, Floats
from ...core.grid import voxels
from ...core.quantities import HA, VALID, VIRTUAL_NON_CONTRAST
from ...physics.materials import AIR_HU, PURE_WATER, table
from .findings import CALCIFIED_LUMENS
from .map_findings import ECV_PER_CENT, FAT_PER_CENT, HAEMATOCRIT, MARROWS, NOT_URATE, URATE
from .target import Target, at_least, at_most
from .trial import Trial

_SOFT = ("lean liver", "fatty liver", "cyst", "muscle", "fat", "clot")
_ENHANCED = ("enhanced lean liver", "blood pool", "myocardium", "aorta")
_DENSE_BONE_MG_ML = 300.0
_Z_EXPONENT = 2.94


def of_maps(at_kv: Trial, at_kev: Trial, method: str) -> Iterator[Target]:
    """Both are scans of `with_map_findings`."""
    trials = at_kv, at_kev

    def read(trial: Trial, name: str, regions: Iterable[str], **parameters: float) -> dict[str, float]:
        derived = _derived(trial, method, name, **parameters)
        return {region: float(trial.within(region, derived).mean()) for region in regions}

    def noise_ratio(trial: Trial) -> float:
        quieter = min(trial.within("spleen", voxels(image)).std() for image in trial.images)
        return float(trial.within("spleen", _derived(trial, method, "mixed")).std() / quieter)

    yield at_most("Mixed image's noise over the quieter input's", 1, map(noise_ratio, trials))
    for trial, kind, limit in ((at_kv, "kV", 0.3), (at_kev, "keV", 0.15)):
        means = read(trial, "z-effective", _SOFT + _ENHANCED)
        errors = (abs(mean - _true_z(trial, name)) for name, mean in means.items())
        yield at_most(f"Z-effective error in tissue and blood, at {kind}", limit, errors)
    errors = (
        abs(mean - _electrons(t, name)[0])
        for t in trials
        for name, mean in read(t, "electron-density", _SOFT + _ENHANCED).items()
    )
    yield at_most("Electron density error, with and without iodine", 0.01, errors, ".3f")
    errors = (abs(mean - FAT_PER_CENT[n]) for t in trials for n, mean in read(t, "fat-fraction", FAT_PER_CENT).items())
    yield at_most("Fat fraction error in liver of 0 and 30 %, points", 8, errors, ".1f")

    def oedema_kept(trial: Trial) -> float:
        true = np.diff([trial.nominal(name, VIRTUAL_NON_CONTRAST) for name in MARROWS])
        return float((np.diff(list(read(trial, "vnca", MARROWS).values())) / true)[0])

    yield Target("Oedema's contrast to fatty marrow kept in VNCa", 0.9, 1.25, list(map(oedema_kept, trials)), ".0%")
    urate = [read(t, "urate", URATE + NOT_URATE) for t in trials]
    yield at_least("Tophus and uric acid stone marked", 0.8, (one[name] for one in urate for name in URATE), ".0%")
    valid = (float(t.volume(method, VALID)[_derived(t, method, "urate") > 0].mean()) for t in trials)
    yield at_least("… of which valid", 0.95, valid, ".0%")
    marked = (one[name] for one in urate for name in NOT_URATE)
    yield at_most("Calcium, muscle, tendon, skin and clot marked as urate", 0.05, marked, ".1%")
    ecv = [
        read(t, "ecv", ECV_PER_CENT, blood_iodine=t.mean(method, "blood pool"), haematocrit=HAEMATOCRIT) for t in trials
    ]
    errors = (abs(one[name] - true) for one in ecv for name, true in ECV_PER_CENT.items())
    yield at_most("Extracellular volume error, points", 3, errors, ".1f")


def with_and_without_bone(findings: list[Trial], method: str) -> Iterator[Target]:
    """The maps that leave bone in, and that take it out."""
    lesion, errors, left, lumens = "metastasis in a vertebra", [], [], []
    for trial in findings:
        kept = _derived(trial, method, "bone-removed") > AIR_HU
        left.append(float(trial.within(trial.truth[HA] > _DENSE_BONE_MG_ML, kept).mean()))
        lumens += [float(trial.within(name, kept).mean()) for name in CALCIFIED_LUMENS if name in trial.regions]
        if lesion in trial.regions:
            reading = trial.within(lesion, _derived(trial, method, "iodine-with-bone")).mean()
            errors.append(abs(reading - trial.nominal(lesion)))
    yield at_most("Iodine with bone, error in a marrow lesion", 0.5, errors)
    yield at_most("Dense bone and plaque left in the bone-removed image", 0.05, left, ".1%")
    yield at_least("… calcified lumens kept", 0.98, lumens, ".1%")


def in_lungs(chests: list[Trial], method: str) -> Iterator[Target]:
    """The scans are of `chest_with_a_defect`."""
    errors = (
        abs(trial.within(name, _derived(trial, method, "lung-perfusion")).mean() - trial.nominal(name))
        for trial in chests
        for name in ("perfused lung", "defect")
    )
    yield at_most("Lung perfusion error, in lung of 1.2 and a defect of 0.1 mg/mL", 0.3, errors)


def _derived(trial: Trial, method: str, name: str, **parameters: float) -> Array:
    return voxels(trial.maps(method).derived(name, **parameters))


def _electrons(trial: Trial, region: str) -> Floats:
    """Their number, and their sum of Z to the power of 2.94, in units of the number in water."""
    per_gram = table("electrons")
    held = [per_gram[name] * trial.within(region, density).mean() for name, density in trial.materials.items()]
    return np.sum(held, axis=0) / (PURE_WATER * per_gram["water"][0])


def _true_z(trial: Trial, region: str) -> float:
    count, weighted = _electrons(trial, region)
    return float((weighted / count) ** (1 / _Z_EXPONENT))
