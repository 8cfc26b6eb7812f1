"""A site's calibration from a scan of its phantom, and the report on it."""
