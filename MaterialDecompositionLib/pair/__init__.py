"""Checks two volumes, lines them up and calibrates them, so that a method can read them slice by slice."""
