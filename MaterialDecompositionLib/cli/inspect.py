"""Show a study folder's series, their energies and the phases that they make up."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_options(parser: ArgumentParser) -> None:
    """Take only the study's folder."""
    parser.add_argument("folder", type=Path, metavar="FOLDER")


def run(options: Namespace) -> None:
    """Print the folder's series and phases, from their headers alone."""
    from ..reading.dicom.study import Study

    print(Study.scan(options.folder).describe())
