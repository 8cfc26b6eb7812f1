"""The release's version, which every result records."""

VERSION = "0.6.0"
