"""Simulate a scan, decompose it with every method, and draw the maps side by side."""

from argparse import ArgumentParser, Namespace

from .options import add_out


def add_options(parser: ArgumentParser) -> None:
    """Take only the folder to write into."""
    add_out(parser, "DIR", "where the scan, the maps and comparison.png go")


def run(options: Namespace) -> None:
    """Write the simulated pair, a folder of maps for each method, and comparison.png, all or none of them."""
    import SimpleITK as sitk

    from ..core.atomic import new_entries, require_not_foreign
    from ..export.files import require_writable
    from ..export.record import write_record
    from ..methods.table import DEFAULT_METHOD, METHODS
    from ..reporting.pictures import comparison
    from ..research.evaluation.trial import Trial
    from ..simulation.phantoms import abdomen_phantom

    names = ["low.nrrd", "high.nrrd", "comparison.png", *METHODS]
    earlier = require_writable(options.out, overwrite=options.overwrite)
    require_not_foreign([options.out / name for name in names], earlier)
    with new_entries(options.out, replacing=[path.name for path in earlier], overwrite=options.overwrite) as draft:
        trial = Trial.of(abdomen_phantom(), "dual-source", slices=3)
        for name, image in zip(names, trial.images, strict=False):
            sitk.WriteImage(image, draft / name)
        for method in METHODS:
            trial.maps(method).save(draft / method)
        comparison(trial.middle_slices(METHODS)).save(draft / "comparison.png")
        write_record(draft, trial.maps(DEFAULT_METHOD).provenance)
    print(f"Wrote a simulated scan, its maps and comparison.png to {options.out}")
