"""The largest input, checked before anything of its size is allocated."""

import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from .errors import DecompositionError
from .quantities import Quantity

MOST_PIXELS_ACROSS = 4096
MOST_VOXELS = 1024 * 1024 * 4096

RESULT_BYTES_PER_VOXEL = 4 * 4 + 1 + 2
"""The most that a method needs to save its result: four maps, validity and the detail. Further maps ask for more."""


def require_room(size: Sequence[int], *, input_bytes_per_voxel: int) -> None:
    """Refuse a volume past the limits, or one whose result, and inputs still to be read, cannot fit in memory."""
    voxels, shape = math.prod(size), " × ".join(map(str, size))
    if voxels > MOST_VOXELS or max(size[:2]) > MOST_PIXELS_ACROSS:
        raise DecompositionError(
            f"A volume of {shape} is past the limit of {MOST_PIXELS_ACROSS} pixels across "
            "and 1024 × 1024 × 4096 voxels; crop it."
        )
    _require_memory(size, input_bytes_per_voxel + RESULT_BYTES_PER_VOXEL)


def require_memory_for(quantities: Iterable[Quantity], size: Sequence[int]) -> None:
    """Refuse to go on unless there is room for a volume of this size for each."""
    _require_memory(size, sum(quantity.bytes_per_voxel for quantity in quantities))


def _require_memory(size: Sequence[int], bytes_per_voxel: int) -> None:
    needed, free = math.prod(size) * bytes_per_voxel, free_memory()
    if needed > free:
        raise DecompositionError(
            f"A volume of {' × '.join(map(str, size))} needs {needed / 2**30:.1f} GiB of memory, "
            f"and {free / 2**30:.1f} GiB is free; crop it."
        )


def free_memory() -> float:
    """The bytes that are free. Linux and macOS grant memory that they lack; Windows fails the allocation instead."""
    if sys.platform == "linux":
        lines = Path("/proc/meminfo").read_text(encoding="ascii").splitlines()
        free = next(int(line.split()[1]) * 1024 for line in lines if line.startswith("MemAvailable"))
        container = Path("/sys/fs/cgroup/memory.max")
        limit = container.read_text(encoding="ascii").strip() if container.exists() else "max"
        return min(free, math.inf if limit == "max" else int(limit))
    if sys.platform == "darwin":
        import os

        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return math.inf
