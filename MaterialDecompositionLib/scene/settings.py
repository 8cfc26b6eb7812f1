"""The panel's choices, kept in the module's parameter node so that a scene saves them."""

import json
from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..methods.table import DEFAULT_METHOD
from ..physics.calibration import Calibration
from .attributes import Reference, flag, text, texts, whole_number
from .phase import Phase
from .presets import DEFAULT_PRESET, PRESETS, Preset
from .result import Result, results_of
from .volumes import Node


class Settings:
    """Each field reads and writes the node, and has a type of its own."""

    has_phases = flag()
    """False in a scene from before version 3, until that is migrated."""
    low = Reference()
    high = Reference()
    phase_node = Reference()
    compared_node = Reference()
    result = Reference()
    unloaded_scan = text()
    """The key of the scan that is chosen, while its series are not loaded yet."""
    beside = Reference()
    """A volume of the exam that is being read, while no low volume is chosen."""

    method = text(DEFAULT_METHOD)
    low_energy = text()
    high_energy = text()
    calibration = text()
    """A calibration file's contents."""
    weights = text()
    same_object = flag()
    """Whether the two volumes show one phantom, whatever their patient IDs and dates."""

    preset_name = text(DEFAULT_PRESET)
    own_maps = texts()
    own_planes = texts()
    own_columns = texts()
    """These three are set where the user has changed the preset's."""
    kev = whole_number(PRESETS[DEFAULT_PRESET].kev)
    overlay_percent = whole_number(60)
    hides_bone = flag()

    selected_roi = text()
    all_methods = flag()
    haematocrit_percent = whole_number(0)
    editing_bone = flag()
    """Whether the Segment Editor works on the bone mask rather than on the ROIs."""
    export_maps = texts()

    def __init__(self, parameter_node: Callable[[], Node]) -> None:
        self._parameter_node = parameter_node

    @property
    def node(self) -> Node:
        """The parameter node, which a scene that is opened or closed may replace."""
        return self._parameter_node()

    def choose_volumes(self, low: Node | None, high: Node | None) -> None:
        """Nothing that was given for other volumes carries over to these, nor a comparison to another patient."""
        if (low, high) != (self.low, self.high) or low is None:
            self.low, self.high, self.unloaded_scan, self.beside = low, high, "", None
            self.low_energy = self.high_energy = self.calibration = ""
            self.same_object = False
            self.choose_phase(Phase.of(low, high) if low else None)

    def choose_phase(self, phase: Phase | None) -> None:
        """Choosing the one that is compared swaps the two."""
        earlier, compared = self.phase, self.compared
        if phase == earlier:
            return
        if not (phase and earlier and phase.identity.patient and phase.identity.exam == earlier.identity.exam):
            self.haematocrit_percent = 0
        self.phase_node, self.editing_bone = phase and phase.node, False
        self.compared_node = earlier.node if earlier and phase and phase == compared else None

    @property
    def phase(self) -> Phase | None:
        """The one that is being read."""
        return Phase(self.phase_node) if self.phase_node else None

    @property
    def compared(self) -> Phase | None:
        """The one in the second row of views."""
        return Phase(self.compared_node) if self.compared_node else None

    @property
    def segmentation(self) -> Node:
        """The one that holds the phase's own ROIs, or None."""
        return self.phase and self.phase.rois

    @property
    def current_result(self) -> Result | None:
        """The chosen one of the phase's results, or else its newest."""
        results = results_of(self.phase)
        return next((result for result in results if result.record is self.result), results[-1] if results else None)

    @property
    def shown_results(self) -> list[Result]:
        """The current result and, if a phase is compared, that one's that was made in the same way."""
        if (current := self.current_result) is None:
            return []
        return [
            current,
            *[one for one in results_of(self.compared) if (one.method, one.given) == (current.method, current.given)][
                -1:
            ],
        ]

    def label_of(self, phase: Phase) -> str:
        """What a phase is called beside the one that is being read."""
        return phase.label_beside(self.phase)

    @property
    def given(self) -> dict[str, str]:
        """What the user has given for the calibration and the weights."""
        return {
            name: text
            for name in ("low_energy", "high_energy", "calibration", "weights")
            if (text := getattr(self, name))
        }

    @property
    def energies(self) -> tuple[str, str] | None:
        """Those that the user has typed."""
        return options_of(self.given)["energies"]

    @property
    def options(self) -> dict[str, Any]:
        """As `decompose` takes them."""
        return {"method": self.method, "same_object": self.same_object, **options_of(self.given)}

    @property
    def parameters(self) -> dict[str, float]:
        """Those of the maps, as far as the user has given them."""
        haematocrit = {"haematocrit": self.haematocrit_percent / 100} if self.haematocrit_percent else {}
        return {"kev": float(self.kev), **haematocrit}

    def choose_reference(self, key: str) -> None:
        """The ROI that iodine is divided by, each phase's own."""
        for phase in filter(None, (self.phase, self.compared)):
            phase.reference = key

    def choose_preset(self, name: str) -> None:
        """With its own views, columns and energy."""
        self.preset_name, self.kev = name, PRESETS[name].kev
        self.own_maps = self.own_planes = self.own_columns = None

    @property
    def preset(self) -> Preset:
        """The one that was chosen last."""
        return PRESETS[self.preset_name]

    @property
    def maps(self) -> tuple[str, ...]:
        """The names of the four views' maps."""
        return self.own_maps or tuple(quantity.file_stem for quantity in self.preset.maps)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the table's maps."""
        return self.own_columns or tuple(quantity.file_stem for quantity in self.preset.columns)


def options_of(given: dict[str, str]) -> dict[str, Any]:
    """The options of `decompose` for what the user has `given`. A calibration takes the place of typed energies."""
    energies = given.get("low_energy", "").strip(), given.get("high_energy", "").strip()
    if any(energies) and not all(energies):
        raise DecompositionError(_("Enter both energies, or neither."))
    calibration = Calibration.from_dict(json.loads(given["calibration"])) if "calibration" in given else None
    return {
        "energies": energies if all(energies) and not calibration else None,
        "calibration": calibration,
        "weights": given.get("weights"),
    }
