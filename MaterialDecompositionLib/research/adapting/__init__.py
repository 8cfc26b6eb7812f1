"""Fits a network to a site's own scanner."""
