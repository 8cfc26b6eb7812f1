"""Reading and writing: volumes, DICOM in and out, and finding the energy pair."""
