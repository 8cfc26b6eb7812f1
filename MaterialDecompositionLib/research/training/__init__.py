"""Training: patches, loss and loop."""
