"""Whose scan a volume is."""

import datetime
import json
import re
from dataclasses import asdict, dataclass

from slicer.i18n import tr as _

from ..reading.dicom.acquisition import Described
from ..reading.dicom.phases import exam_key, patient_key

_DAYS_PER_MONTH, _FEWEST_MONTHS = 30.44, 3


@dataclass(frozen=True)
class Identity:
    """A patient and one of their exams. Each text is empty where the headers do not say."""

    exam: str = ""
    patient: str = ""
    name: str = ""
    patient_id: str = ""
    date: str = ""
    study_uid: str = ""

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
            study_uid=header.text("StudyInstanceUID"),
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

    @property
    def is_stated(self) -> bool:
        """Whether the headers say anything of the patient or the exam."""
        return any((self.name, self.patient_id, self.date, self.study_uid))

    def since(self, other: "Identity") -> str:
        """When this exam was, as in "12 months earlier". It holds no date, and is empty for the other exam itself."""
        if self.exam == other.exam:
            return ""
        try:
            days = (datetime.date.fromisoformat(self.date) - datetime.date.fromisoformat(other.date)).days
        except ValueError:
            days = 0
        if not days:
            return "other exam"
        months = round(abs(days) / _DAYS_PER_MONTH)
        span = f"{months} months" if months >= _FEWEST_MONTHS else "1 day" if abs(days) == 1 else f"{abs(days)} days"
        return f"{span} {'later' if days > 0 else 'earlier'}"

    def may_be(self, other: "Identity") -> bool:
        """Whether the two are one patient. Where no patient is stated, only one exam counts as that."""
        return self.exam == other.exam or (bool(self.patient) and self.patient == other.patient)
