"""The tests. Importing this gives `slicer-core` the translation module that only desktop Slicer has."""

from .harness import translation

translation.install()
