"""A referral's referral.json, which lists the files that are its own. Nothing else is ever removed."""

import json
from collections.abc import Iterable
from pathlib import Path

from ..core.atomic import require_free, require_not_foreign, require_not_inputs
from ..export.listing import listed_entries, sizes_of

RECORD_FILE = "referral.json"
_FORMAT, _VERSION = "material-decomposition-referral", 1


def write_record(folder: Path) -> None:
    """List every file in the draft folder."""
    record = {"format": _FORMAT, "version": _VERSION, "files": sizes_of([folder], folder)}
    (folder / RECORD_FILE).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def require_writable(folder: Path, names: Iterable[str], *, overwrite: bool, inputs: Iterable[Path]) -> list[str]:
    """Refuse a folder in which these entries would cost the user anything. Returns the earlier referral's."""
    targets = [folder / name for name in (RECORD_FILE, *names)]
    if not overwrite:
        require_free(targets)
    sizes = _listed(folder)
    earlier = [] if sizes is None else [*listed_entries(folder, sizes, "export"), RECORD_FILE]
    require_not_foreign(targets, [folder / name for name in earlier])
    require_not_inputs([folder / name for name in earlier], inputs)
    return earlier


def _listed(folder: Path) -> dict[str, int] | None:
    try:
        record = json.loads((folder / RECORD_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    is_ours = isinstance(record, dict) and record.get("format") == _FORMAT and isinstance(record.get("files"), dict)
    return record["files"] if is_ours else None
