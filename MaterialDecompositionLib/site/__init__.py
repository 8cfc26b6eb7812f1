"""Fitting to a site's own scanner from a scan of its phantom: calibration, and adapted weights."""
