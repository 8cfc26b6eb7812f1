"""Reads DICOM: headers, series, and the energy pairs of a study."""
