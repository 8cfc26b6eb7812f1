"""The maps that follow from a measurement."""
