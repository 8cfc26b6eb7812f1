"""The images that a decomposition gives, and how each is named, stored and shown."""

from dataclasses import dataclass, replace
from typing import Literal

OWN_CODING_SCHEME = "99MATDECOMP"
CODE_VALUE_CHARACTERS = 16
"""The most that DICOM's Short String holds (PS3.5 6.2), in which codes and labels are written."""
_AIR_HU = -1000


@dataclass(frozen=True)
class Quantity:
    """What one image measures. `key` is its name in Python, and `window` the range that is shown at first."""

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
    rescale_type: str | None = None
    """DICOM's Rescale Type, likewise."""
    code: tuple[str, str, str] | None = None
    """The code, coding scheme and meaning of what is measured, likewise."""
    colours: Literal["grey", "iodine"] = "grey"
    dtype: Literal["float32", "int16", "uint8"] = "float32"

    @property
    def blank(self) -> float:
        """What the image holds where there is no data: air."""
        return _AIR_HU if self.unit == "HU" else 0

    @property
    def file_stem(self) -> str:
        """The name of its file and of its option on the command line, such as "soft-tissue"."""
        return self.key.replace("_", "-")

    @property
    def heading(self) -> str:
        """The label with its unit, such as "Iodine [mg/mL]"."""
        return f"{self.label} [{self.unit}]" if self.unit else self.label

    @property
    def measure(self) -> tuple[str, str, str]:
        """The code, coding scheme and meaning of what is measured."""
        if self.code:
            return self.code
        if self.material:
            return "118539007", "SCT", "Mass concentration"
        if self.unit == "HU":
            return "112031", "DCM", "Attenuation Coefficient"
        return self.key[:CODE_VALUE_CHARACTERS], OWN_CODING_SCHEME, self.label

    @property
    def bytes_per_voxel(self) -> int:
        """The memory that each voxel of its image takes."""
        return {"float32": 4, "int16": 2, "uint8": 1}[self.dtype]

    @property
    def ucum(self) -> str:
        """The unit in the Unified Code for Units of Measure, which DICOM uses."""
        return {"mg/mL": "mg/ml", "HU": "[hnsf'U]", "": "1"}.get(self.unit, self.unit)


_TISSUE_HU = (-160, 240)

HA = Quantity("ha", "HA", "mg/mL", (0, 800), 0.1, ("256579008", "Calcium hydroxyapatite"))
IODINE = Quantity("iodine", "Iodine", "mg/mL", (0, 10), 0.01, ("44588005", "Iodine"), colours="iodine")
SOFT_TISSUE = Quantity("soft_tissue", "Soft tissue", "mg/mL", (850, 1150), 0.1, ("87784001", "Soft tissue"))
MASS_CONSERVATION = Quantity("mass_conservation", "Mass conservation", "", (0.8, 1.2), 0.001)

VALID = Quantity("valid", "Valid", "", (0, 1), 1, dtype="uint8")
UNCERTAINTY = Quantity("iodine_uncertainty", "Iodine uncertainty", "mg/mL", (0, 2), 0.01, colours="iodine")
OTHER_IODINE = Quantity("other_iodine", "Other iodine reading", "mg/mL", (0, 10), 0.01, colours="iodine")
BONE = Quantity("bone", "Bone mask", "", (0, 1), 1, dtype="uint8")

VIRTUAL_NON_CONTRAST = Quantity("vnc", "Virtual non-contrast", "HU", _TISSUE_HU, 1, image_type="MAT_REMOVED")
MONOENERGETIC = Quantity("monoenergetic", "Monoenergetic", "HU", _TISSUE_HU, 1)

MIXED = Quantity("mixed", "Mixed", "HU", _TISSUE_HU, 1, image_type="ENERGY_PROP_WT")
_MODIFIED_HU = ("129321", "DCM", "Modified Hounsfield Unit")
VIRTUAL_NON_CALCIUM = Quantity("vnca", "Virtual non-calcium", "HU", (-150, 100), 1, image_type="MAT_REMOVED")
BONE_REMOVED = Quantity(
    "bone_removed",
    "Bone removed",
    "HU",
    (-100, 700),
    1,
    image_type="MAT_MODIFIED",
    rescale_type="HU_MOD",
    code=_MODIFIED_HU,
)
IODINE_WITH_BONE = replace(IODINE, key="iodine_with_bone", label="Iodine with bone")
LUNG_PERFUSION = replace(IODINE, key="lung_perfusion", label="Lung perfusion", window=(0, 3))
Z_EFFECTIVE = Quantity(
    "z_effective",
    "Z-effective",
    "",
    (5, 13),
    0.001,
    image_type="EFF_ATOMIC_NUM",
    rescale_type="Z_EFF",
    code=("129320", "DCM", "Effective Atomic Number"),
)
ELECTRON_DENSITY = Quantity(
    "electron_density",
    "Electron density",
    "",
    (0.85, 1.2),
    0.0001,
    image_type="ELECTRON_DENSITY",
    rescale_type="EDW",
    code=("130083", "DCM", "Relative Electron Density"),
)
FAT_FRACTION = Quantity(
    "fat_fraction",
    "Fat fraction",
    "%",
    (0, 100),
    0.01,
    ("256674009", "Fat"),
    image_type="MAT_FRACTIONAL",
    code=("129100", "DCM", "Fat fraction"),
)
URATE = Quantity(
    "urate",
    "Urate",
    "",
    (0, 1),
    1,
    ("1710001", "Uric Acid"),
    code=("129322", "DCM", "Value-based Image"),
    dtype="uint8",
)
ECV = Quantity("ecv", "Extracellular volume", "%", (0, 70), 0.01, image_type="MAT_FRACTIONAL", colours="iodine")

IODINE_EQUIVALENT = Quantity("iodine_equivalent", "Iodine equivalent", "mg/mL", (0, 10), 0.01, colours="iodine")
WATER_EQUIVALENT = Quantity("water_equivalent", "Water equivalent", "HU", _TISSUE_HU, 1, image_type="MAT_REMOVED")

# What a measurement stores beside its maps. The 16-bit ones hold whole steps.
CODED_IODINE = Quantity("coded_iodine", "Coded iodine equivalent", "", (0, 2500), 0.004, dtype="int16")
CODED_WATER = Quantity("coded_water", "Coded water equivalent", "", (-800, 1200), 0.2, dtype="int16")
CODED_DETAIL = Quantity("coded_detail", "Coded fine detail", "", (-250, 250), 0.2, dtype="int16")
NOISE = Quantity("noise", "Coded noise", "", (0, 255), 1, dtype="uint8")
FLAGS = Quantity("flags", "Coded flags", "", (0, 31), 1, dtype="uint8")
