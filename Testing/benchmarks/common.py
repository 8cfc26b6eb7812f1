"""The benchmark's scans, its clock and its tables."""

import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from MaterialDecompositionLib.maps import bone
from MaterialDecompositionLib.simulation.phantoms import abdomen_phantom
from MaterialDecompositionLib.simulation.scanner import SCANNERS, Scanner, as_image

ENERGIES = SCANNERS["kV-switching"]
STUDY = 300
GIB = 2**30


@cache
def _slices(size):
    return np.rint(Scanner(ENERGIES, size=size).scan(abdomen_phantom(), 300, doses_mgy=[10] * 4, seed=7)).astype(
        np.int16
    )


def volumes(slices, size=512):
    """A simulated abdomen that fills the image."""
    return [
        as_image(hu[np.arange(slices) % 4], 300, description=name)
        for hu, name in zip(_slices(size), ENERGIES, strict=True)
    ]


def seconds(work, repeats=3):
    """The best of some runs; a run of over five seconds is not repeated."""
    times = []
    while len(times) < repeats and min(times, default=0) < 5:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def seconds_and_peak_gib(work):
    """The time of one run, and the most memory that this whole process held during it. It needs Linux."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    elapsed = seconds(work, 1)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return elapsed, 1024 * int(peak.split()[1]) / GIB


def process(*arguments):
    """Runs the command line as a whole process, and returns its peak memory in GiB."""
    # A child's peak starts at its parent's size, so a small process stands between.
    relay = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
    command = [
        sys.executable,
        "-S",
        "-c",
        relay,
        sys.executable,
        "-m",
        "MaterialDecompositionLib",
        *map(str, arguments),
    ]
    return int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) / 2**20


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:.3g}' for cell in row)} |", flush=True)


def set_precision(name):
    """For all networks from now on. That takes a new bone-net, since the usual one is built once and kept."""
    os.environ["MATERIAL_DECOMPOSITION_PRECISION"] = name
    bone._network.cache_clear()
