"""Phantoms and the scanner model. All that comes from here is simulated."""
