"""What all DICOM outputs say alike."""

import copy
import json
import re
from datetime import datetime
from typing import Any

from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid
from pydicom.valuerep import DA, TM

from ...core.quantities import CODE_VALUE_CHARACTERS, Quantity
from ...reading.dicom.header import OWN_MANUFACTURER
from .naming import SeriesNames

SUBSTANCE = Code("105590001", "SCT", "Substance")

# Type 2 attributes, which must be present even when empty.
_REQUIRED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime", "StudyID"),
    *("AccessionNumber", "ReferringPhysicianName", "PositionReferenceIndicator", "PatientPosition"),
)
_OPTIONAL = (
    *("IssuerOfPatientID", "PatientAge", "PatientSize", "PatientWeight", "StudyDescription", "BodyPartExamined"),
    *("PatientIdentityRemoved", "DeidentificationMethod", "DeidentificationMethodCodeSequence", "Laterality"),
    *("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod"),
)


def series_header(names: SeriesNames, content: Quantity | str, provenance: dict[str, Any]) -> Dataset:
    """Return the attributes of a new series in the source's study and frame of reference.

    `content` is as for `SeriesNames.of`.
    """
    header, name, dataset = names.source.header, names.of(content), Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    for keyword in (*_REQUIRED, *_OPTIONAL):
        value = _conforming(keyword, header.get(keyword))
        if value is not None or keyword in _REQUIRED:
            setattr(dataset, keyword, str(value) if keyword.endswith("Name") and value else copy.deepcopy(value))
    if dataset.get("PatientIdentityRemoved") == "YES" and "DeidentificationMethodCodeSequence" not in dataset:
        dataset.setdefault("DeidentificationMethod", "Not stated by the source images")
    if "BodyPartExamined" not in dataset:
        dataset.setdefault("Laterality")
    dataset.StudyInstanceUID = header.text("StudyInstanceUID")
    # Without one of the source's, all maps of a result still share a frame of reference.
    entropy = [dataset.StudyInstanceUID, header.text("SeriesInstanceUID")]
    dataset.FrameOfReferenceUID = header.text("FrameOfReferenceUID") or generate_uid(entropy_srcs=entropy)
    dataset.SeriesInstanceUID = generate_uid(prefix=None)
    dataset.SeriesNumber, dataset.SeriesDescription = name.number, name.description
    dataset.Manufacturer = dataset.ManufacturerModelName = OWN_MANUFACTURER
    dataset.SoftwareVersions = provenance["software"]
    if isinstance(content, Quantity):
        dataset.DerivationDescription = f"{content.heading} by {provenance['method']}. Research use only."
        dataset.ImageComments = json.dumps(provenance)
    now = datetime.now()
    dataset.SeriesDate = dataset.ContentDate = now.strftime("%Y%m%d")
    dataset.SeriesTime = dataset.ContentTime = now.strftime("%H%M%S")
    return dataset


def _conforming(keyword: str, value: Any) -> Any:
    """The value as the standard allows it, or None. Anonymisers leave dates, times and sexes that it does not."""
    if value is None:
        return None
    if keyword == "PatientSex":
        return value if value in ("M", "F", "O") else None
    try:
        if keyword.endswith("Date"):
            return str(DA(re.sub(r"[-./]", "", str(value))))
        if keyword.endswith("Time"):
            return str(TM(str(value).replace(":", "")))
    except ValueError:
        return None
    return value


def unit_code(quantity: Quantity) -> Code:
    """Return the UCUM code of the quantity's unit."""
    return Code(quantity.ucum, "UCUM", quantity.unit or "no units")


def value_mapping(quantity: Quantity, *, slope: float, value_range: tuple[float, float]) -> Any:
    """Return a Real World Value Mapping item (PS3.3 C.7.6.16.2.11) that names the unit and the material."""
    import highdicom

    mapping = highdicom.pm.RealWorldValueMapping(
        lut_label=quantity.label[:CODE_VALUE_CHARACTERS].strip(),
        lut_explanation=quantity.heading,
        unit=unit_code(quantity),
        value_range=value_range,
        slope=slope,
        intercept=0,
        quantity_definition=Code(*quantity.measure),
    )
    if quantity.material:
        code, meaning = quantity.material
        substance = highdicom.sr.CodeContentItem(SUBSTANCE, Code(code, "SCT", meaning))
        mapping.QuantityDefinitionSequence.append(substance)
    return mapping
