"""Checks two volumes and calibrates them, so that a method can read them slice by slice."""
