"""The images that a decomposition gives, and how each is named, stored and shown."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Quantity:
    """`key` is its name in Python, and `window` the range that is shown at first."""

    key: str
    label: str
    unit: str
    window: tuple[float, float]
    step: float
    """The resolution at which it is stored as 16-bit integers."""
    material: tuple[str, str] | None = None
    """Its SNOMED CT code and meaning."""
    kev: float | None = None
    image_type: str | None = None
    """The fourth value of DICOM's Image Type, if it is not the usual one for the unit."""
    colours: Literal["grey", "iodine"] = "grey"
    dtype: Literal["float32", "uint8"] = "float32"

    @property
    def blank(self) -> float:
        """What the image holds where there is no data: air."""
        return -1000 if self.unit == "HU" else 0

    @property
    def file_stem(self) -> str:
        return self.key.replace("_", "-")

    @property
    def heading(self) -> str:
        return f"{self.label} [{self.unit}]" if self.unit else self.label

    @property
    def measure(self) -> tuple[str, str, str]:
        """The code, coding scheme and meaning of what is measured."""
        if self.material:
            return "118539007", "SCT", "Mass concentration"
        if self.unit == "HU":
            return "112031", "DCM", "Attenuation Coefficient"
        return self.key[:16], "99MATDECOMP", self.label

    @property
    def ucum(self) -> str:
        return {"mg/mL": "mg/ml", "HU": "[hnsf'U]", "": "1"}.get(self.unit, self.unit)


HA = Quantity("ha", "HA", "mg/mL", (0, 800), 0.1, ("256579008", "Calcium hydroxyapatite"))
IODINE = Quantity("iodine", "Iodine", "mg/mL", (0, 10), 0.01, ("44588005", "Iodine"), colours="iodine")
SOFT_TISSUE = Quantity("soft_tissue", "Soft tissue", "mg/mL", (850, 1150), 0.1, ("87784001", "Soft tissue"))
MASS_CONSERVATION = Quantity("mass_conservation", "Mass conservation", "", (0.8, 1.2), 0.001)

VALID = Quantity("valid", "Valid", "", (0, 1), 1, dtype="uint8")
UNCERTAINTY = Quantity("iodine_uncertainty", "Iodine uncertainty", "mg/mL", (0, 2), 0.01, colours="iodine")
OTHER_IODINE = Quantity("other_iodine", "Other iodine reading", "mg/mL", (0, 10), 0.01, colours="iodine")
BONE = Quantity("bone", "Bone mask", "", (0, 1), 1, dtype="uint8")

VIRTUAL_NON_CONTRAST = Quantity("vnc", "Virtual non-contrast", "HU", (-160, 240), 1, image_type="MAT_REMOVED")
MONOENERGETIC = Quantity("monoenergetic", "Monoenergetic", "HU", (-160, 240), 1)

# What a method that only measures stores.
IODINE_EQUIVALENT = Quantity("iodine_equivalent", "Iodine equivalent", "mg/mL", (0, 10), 0.01, colours="iodine")
WATER_EQUIVALENT = Quantity("water_equivalent", "Water equivalent", "HU", (-160, 240), 1, image_type="MAT_REMOVED")
NOISE = Quantity("noise", "Coded noise", "", (0, 255), 1, dtype="uint8")
FLAGS = Quantity("flags", "Coded flags", "", (0, 15), 1, dtype="uint8")
