"""The self-test, which works the panel in the running Slicer as a user would."""
