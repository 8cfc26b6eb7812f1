"""Writes small synthetic DICOM."""

import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, generate_uid

from MaterialDecompositionLib.core.grid import voxels

from .painted import ORIGIN, SPACING, painted_hu

PATIENT_NAME = "Müller^Testfall"


def item(**tags):
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def slices_of(hu, description, *, positions=None, slopes=None, intercept=-1024, **tags):
    """A tag given as None is left out."""
    series_uid, datasets = generate_uid(), []
    for index, values in enumerate(hu):
        slope = 1 if slopes is None else slopes[index]
        position = (*ORIGIN[:2], ORIGIN[2] + index * SPACING[2]) if positions is None else positions[index]
        usual = {
            "SpecificCharacterSet": "ISO_IR 100",
            "SOPClassUID": CTImageStorage,
            "SOPInstanceUID": generate_uid(),
            "Modality": "CT",
            "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
            "Manufacturer": "SIEMENS",
            "ManufacturerModelName": "Test scanner",
            "PatientName": PATIENT_NAME,
            "PatientID": "4711",
            "PatientPosition": "HFS",
            "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.1",
            "FrameOfReferenceUID": "1.2.826.0.1.3680043.8.498.2",
            "SeriesInstanceUID": series_uid,
            "SeriesDescription": description,
            "InstanceNumber": index + 1,
            "AcquisitionTime": "101500",
            "KVP": 120,
            "ImagePositionPatient": [round(float(value), 9) for value in position],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            "PixelSpacing": list(SPACING[:2]),
            "SliceThickness": SPACING[2],
            "RescaleSlope": slope,
            "RescaleIntercept": intercept,
        }
        dataset = item(**{keyword: value for keyword, value in (usual | tags).items() if value is not None})
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        stored = np.rint((values.astype(float) - intercept) / slope).astype(np.int16)
        dataset.set_pixel_data(stored, "MONOCHROME2", 16, generate_instance_uid=False)
        datasets.append(dataset)
    return datasets


def enhanced(datasets):
    """The same slices as one Enhanced CT file."""
    whole = item(**{element.keyword: element.value for element in datasets[0] if element.keyword != "PixelData"})
    whole.file_meta, whole.SOPClassUID = datasets[0].file_meta, EnhancedCTImageStorage

    def group(source, *keywords):
        for keyword in keywords:
            whole.pop(keyword, None)
        return [item(**{keyword: source.get(keyword) for keyword in keywords})]

    whole.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=group(datasets[0], "PixelSpacing", "SliceThickness"),
            PlaneOrientationSequence=group(datasets[0], "ImageOrientationPatient"),
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=group(one, "ImagePositionPatient"),
            PixelValueTransformationSequence=group(one, "RescaleSlope", "RescaleIntercept"),
            CTXRayDetailsSequence=group(one, "KVP"),
        )
        for one in datasets
    ]
    whole.set_pixel_data(np.stack([one.pixel_array for one in datasets]), "MONOCHROME2", 16)
    return whole


def save(folder, datasets, names=None):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / str(name) for name in names or (f"{one.SOPInstanceUID}.dcm" for one in datasets)]
    for dataset, path in zip(datasets, paths, strict=True):
        dataset.save_as(path, enforce_file_format=True)
    return paths


def study_slices(hu=None, names=("MonoE 50keV", "MonoE 100keV"), **options):
    return [
        slices_of(one, name, **options) for one, name in zip(painted_hu() if hu is None else hu, names, strict=True)
    ]


def write_study(folder, hu=None, **options):
    low, high = study_slices(hu, **options)
    save(folder, low + high)
    return folder


def write_phases(folder, *names, **tags):
    """A painted scan under each name, a minute apart, whose first slices hold 1, 2, 3... mg/mL of iodine."""
    for number, name in enumerate(names, 1):
        own = {"AcquisitionTime": f"10{number:02}00", "SeriesNumber": number} | tags
        write_study(folder, painted_hu(iodine=number), names=(f"{name} 50keV", f"{name} 100keV"), **own)
    return folder


def write_images(folder, images, names, *, shift_mm=(0, 0, 0), **tags):
    """Axial volumes as series, with their coordinates moved by `shift_mm`."""
    for image, name in zip(images, names, strict=True):
        places = [np.add(image.TransformIndexToPhysicalPoint((0, 0, k)), shift_mm) for k in range(image.GetDepth())]
        geometry = {"PixelSpacing": [round(mm, 9) for mm in image.GetSpacing()[1::-1]], "KVP": None}
        save(folder, slices_of(voxels(image), name, positions=places, **geometry | tags))
    return folder
