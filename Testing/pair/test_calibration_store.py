import dataclasses
from datetime import date

from MaterialDecompositionLib import Calibration
from MaterialDecompositionLib.pair.calibration_store import forget, recall, remember, remembered

ENERGIES = ("80kV", "140kV")


def calibration_of(scanner, iodine=(34.0, 16.0)):
    return dataclasses.replace(Calibration.for_energies(*ENERGIES), scanner=scanner, iodine=iodine, source="phantom")


def test_the_list_holds_only_what_is_in_use():
    assert remembered() == []
    remember(calibration_of("A"))
    path = remember(newer := calibration_of("A", (35.0, 16.0)))
    path.with_name("damaged.json").write_text("{")
    (entry,) = remembered()
    assert (entry.calibration, entry.path) == (newer, path)
    assert entry.describe() == f"A, 80kV and 140kV, saved {date.fromtimestamp(path.stat().st_mtime)}"


def test_a_forgotten_calibration_is_no_longer_used_but_not_lost():
    for scanner in "AB":
        remember(calibration_of(scanner))
    assert Calibration.load(forget("A", ENERGIES)) == calibration_of("A")
    assert recall("A", ENERGIES) is None
    assert [entry.scanner for entry in remembered()] == ["B"]
    assert forget("A", ENERGIES) is None
