"""Writes maps as DICOM."""
