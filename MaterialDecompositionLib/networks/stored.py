"""Weights on disk: a NumPy archive of the tensors and a JSON record of how they were made. No pickle."""

import hashlib
import json
import zipfile
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.arrays import Array
from ..core.atomic import new_file
from ..core.errors import DecompositionError
from ..physics.calibration import Calibration
from ..physics.response import Response

FILE_FORMAT = "material-decomposition-weights"
FILE_VERSION = 2
_RENAMED_SINCE_VERSION_1 = {"context-net": "density-net"}
_RECORD = "record.json"


def shipped_weights(network: str) -> Path:
    """The path of the weights that come with the product for this network."""
    return Path(__file__).parent / "weights" / f"{network}.npz"


@dataclass(frozen=True)
class Weights:
    """A trained network: the name of its architecture, its tensors by name, and how it was trained."""

    network: str
    tensors: dict[str, Array]
    record: dict[str, Any]
    """The recipe with its seed, the training time and the loss curves."""

    @classmethod
    def load(cls, path: str | PathLike[str], *, tensors: bool = True) -> Self:
        """The weights in this file. Without `tensors`, only the record is read, which is quick."""
        try:
            with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
                record = json.loads(archive[_RECORD].tobytes())
                arrays = {name: archive[name] for name in archive if tensors and name != _RECORD}
            file_format, version, network = record.pop("format"), record.pop("version"), record.pop("network")
        except OSError as error:
            raise DecompositionError(f"The weights {path} cannot be read: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise DecompositionError(f"{path} is not a weights file made by train or adapt.") from error
        if file_format != FILE_FORMAT or version not in (1, FILE_VERSION):
            raise DecompositionError(
                f"{path} has format version {version}, and this release reads up to {FILE_VERSION}."
            )
        if version == 1:
            network = _RENAMED_SINCE_VERSION_1.get(network, network)
        return cls(network, arrays, record)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the file that `load` reads. An existing one is replaced only with `overwrite`."""
        record = {"format": FILE_FORMAT, "version": FILE_VERSION, "network": self.network, **self.record}
        entries: dict[str, Any] = {_RECORD: np.frombuffer(json.dumps(record).encode(), np.uint8), **self.tensors}
        with new_file(path, overwrite=overwrite) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **entries)

    @property
    def calibration(self) -> Calibration | None:
        """The calibration that adapted weights were made with. None for other weights, which work with any."""
        return Calibration.from_dict(self.record["calibration"]) if "calibration" in self.record else None

    @property
    def response(self) -> Response | None:
        """How the scanner that they were adapted to bends its CT numbers, if they were."""
        return Response.from_dict(self.record["response"]) if "response" in self.record else None

    @property
    def fingerprint(self) -> str:
        """The hash that names these very numbers in a result's provenance."""
        digest = hashlib.sha256()
        for name in sorted(self.tensors):
            digest.update(self.tensors[name].tobytes())
        if "response" in self.record:
            digest.update(json.dumps(self.record["response"]).encode())
        return digest.hexdigest()[:16]
