"""Aligns the two volumes, and checks that their edges agree."""
