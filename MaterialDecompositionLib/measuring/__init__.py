"""Regions of interest, and tables of their figures."""
