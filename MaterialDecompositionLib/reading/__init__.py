"""Reads volumes and segmentations."""
