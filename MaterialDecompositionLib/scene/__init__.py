"""MRML nodes in and out. Imports slicer, never qt."""
