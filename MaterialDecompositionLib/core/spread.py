"""The spread of noise, measured so that outliers do not count."""

SDS_PER_MEDIAN = 1.48
"""Gaussian noise has an SD of this many times the median of its absolute values."""
