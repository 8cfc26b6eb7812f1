"""Materials, spectra, calibration, mass conservation and derived images."""
