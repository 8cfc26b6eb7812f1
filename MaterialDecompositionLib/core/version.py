"""The release's version, which every result records."""

VERSION = "0.5.0"
