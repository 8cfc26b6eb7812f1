"""Whose scan a volume is."""

import json
import re
from dataclasses import asdict, dataclass

from slicer.i18n import tr as _

from ..reading.dicom.acquisition import Described
from ..reading.dicom.phases import exam_key, patient_key


@dataclass(frozen=True)
class Identity:
    """A patient and one of their exams. Each text is empty where the headers do not say."""

    exam: str = ""
    patient: str = ""
    name: str = ""
    patient_id: str = ""
    date: str = ""

    @classmethod
    def of(cls, described: Described) -> "Identity":
        """From a series' or a volume's headers."""
        header = described.header
        family, *others = header.text("PatientName").partition("=")[0].split("^")
        return cls(
            exam=json.dumps(exam_key(described)),
            patient=patient_key(described),
            name=", ".join(filter(None, (family, " ".join(others).strip()))),
            patient_id=header.text("PatientID"),
            date=re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", header.text("StudyDate")),
        )

    @classmethod
    def from_text(cls, text: str) -> "Identity":
        """The inverse of `as_text`."""
        return cls(**json.loads(text))

    def as_text(self) -> str:
        """As a scene stores it."""
        return json.dumps(asdict(self))

    @property
    def heading(self) -> str:
        """As in "DOE, J · 123 · 2027-01-01"."""
        return " · ".join(filter(None, (self.name, self.patient_id, self.date))) or _("Patient not stated")

    def may_be(self, other: "Identity") -> bool:
        """Whether the two are one patient. Where no patient is stated, only one exam counts as that."""
        return self.exam == other.exam or (bool(self.patient) and self.patient == other.patient)
