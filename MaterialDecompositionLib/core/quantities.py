"""The images that a decomposition gives, and how each is named, stored and shown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    key: str
    label: str
    unit: str
    window: tuple[float, float]
    step: float
    """The resolution at which it is stored as 16-bit integers."""
    material: tuple[str, str] | None = None
    """Its SNOMED CT code and meaning."""
    kev: float | None = None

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
        return {"mg/mL": "mg/ml", "HU": "[hnsf'U]", "": "1"}[self.unit]


HA = Quantity("ha", "HA", "mg/mL", (0, 800), 0.1, ("256579008", "Calcium hydroxyapatite"))
IODINE = Quantity("iodine", "Iodine", "mg/mL", (0, 10), 0.01, ("44588005", "Iodine"))
SOFT_TISSUE = Quantity("soft_tissue", "Soft tissue", "mg/mL", (850, 1150), 0.1, ("87784001", "Soft tissue"))
MASS_CONSERVATION = Quantity("mass_conservation", "Mass conservation", "", (0.8, 1.2), 0.001)
MAPS = (HA, IODINE, SOFT_TISSUE, MASS_CONSERVATION)

VALID = Quantity("valid", "Valid", "", (0, 1), 1)
UNCERTAINTY = Quantity("iodine_uncertainty", "Iodine uncertainty", "mg/mL", (0, 2), 0.01)
RESULTS = (*MAPS, VALID, UNCERTAINTY)

VIRTUAL_NON_CONTRAST = Quantity("vnc", "Virtual non-contrast", "HU", (-160, 240), 1)


def monoenergetic(kev: float) -> Quantity:
    return Quantity(f"mono_{kev:g}kev", f"Monoenergetic {kev:g} keV", "HU", (-160, 240), 1, kev=kev)
