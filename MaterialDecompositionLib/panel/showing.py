"""Puts the chosen maps into the views, and makes those that do not exist yet."""

from collections.abc import Hashable
from dataclasses import dataclass

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..core.quantities import MIXED
from ..maps.table import MAPS, Request, request, require_offered
from ..scene.decomposing import deriving
from ..scene.identity import Identity
from ..scene.inputs import QUANTITY_ATTRIBUTE, LoadedVolume
from ..scene.measurements import measurement_of
from ..scene.plots import remove_chart
from ..scene.result import Result
from ..scene.styling import is_overlay, style
from ..scene.views import Layers
from ..scene.volumes import Node, remove
from .context import Context
from .runner import Runner
from .section import from_library

_LONGEST_LINE = 32
"""In letters, of a view's caption. Four views side by side are narrow."""


@dataclass(frozen=True)
class _Wanted:
    """The map of one view, or the reason why the result has none."""

    result: Result
    request: Request | None
    problem: str = ""


class Showing:
    """Only what has changed is applied, so a volume, window or plane that the user has set stays."""

    def __init__(self, context: Context) -> None:
        self._context, self._settings, self._screen = context, context.settings, context.screen
        self._runner = Runner(context.on_end)
        self._filling: Hashable = None
        self._is_afresh = False
        self._shown: tuple[Node | None, Identity | None] = None, None
        self._from_blood: list[Node] = []
        self._charted: list[str] | None = None
        """The results that a chart in the scene would be of."""

    @property
    def is_busy(self) -> bool:
        """Whether a map is still being filled."""
        return self._runner.is_busy

    def start_afresh(self) -> None:
        """Let the next update set the layout, planes, volumes and windows whatever they are."""
        self._is_afresh = True

    def forget(self) -> None:
        """Stop, and let go of the scene."""
        self._runner.cancel()
        # A view holds on to the last voxels that it showed.
        for node in [
            node
            for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
            if slicer.mrmlScene.IsClosing() and node.GetAttribute(QUANTITY_ATTRIBUTE)
        ]:
            node.GetImageData().Initialize()
        self._filling, self._shown, self._from_blood = None, (None, None), []

    def apply_opacity(self) -> None:
        """To every overlay of the shown results."""
        nodes = [one.node_of(row) for one in self._results for row in MAPS.values() if is_overlay(row.quantity)]
        self._screen.set_opacity(self._settings.overlay_percent / 100, list(filter(None, nodes)))

    def update(self) -> None:
        """Without a result, the views show the scan itself."""
        settings, screen, results = self._settings, self._screen, self._results
        if not (results or screen.names or Result.all()):
            self._show_scan()
            return
        had_chart = self._charted != (shown := [result.record.GetID() for result in results]) and remove_chart()
        self._charted = shown
        if self._is_afresh or had_chart or len(screen.names) != max(len(results), 1):
            own = None if self._is_afresh else screen.planes or settings.own_planes
            screen.arrange(max(len(results), 1), own or settings.preset.planes)
        wanted = [[self._wanted(result, name) for name in settings.maps] for result in results]
        self._make([one for row in wanted for one in row])
        scan = settings.low or settings.beside
        self._find((results[0].low or results[0].node_of(MAPS[MIXED.file_stem])) if results else scan)
        rows = [[self._layers(one) for one in row] for row in wanted] or [[Layers(scan)] * len(settings.maps)]
        screen.fill(rows, settings.overlay_percent / 100)
        screen.observe(self._context.schedule_refresh)
        self._is_afresh = False
        problems = [[one.problem for one in row] for row in wanted] or [[""] * len(settings.maps)]
        for name, problem in zip(sum(screen.names, ()), (one for row in problems for one in row), strict=True):
            screen.caption(name, self._caption(screen.layers(name)) or problem)

    @property
    def _results(self) -> list[Result]:
        growing = self._context.growing
        return [growing] if growing and growing.iodine else self._settings.shown_results

    def _show_scan(self) -> None:
        """Before the scene's first result, in the layout that the user has."""
        low, high = self._settings.low, self._settings.high
        if low and low is not self._shown[0] and self._screen.layers("Red").background not in (low, high or low):
            slicer.util.setSliceViewerLayers(background=low, foreground=None, fit=True)
        self._shown = low, None

    def _wanted(self, result: Result, name: str) -> _Wanted:
        try:
            asked = self._context.measuring.request(result, name)
            require_offered(asked, result.method)
            if result != self._context.growing and not measurement_of(result).offers(asked):
                raise DecompositionError(_("An earlier release made this result; decompose it again."))
        except DecompositionError as error:
            return _Wanted(
                result,
                None,
                f"{self._settings.label_of(result.phase)} · {name}\n{error}".replace(", ", ",\n").replace("; ", ";\n"),
            )
        return _Wanted(result, asked)

    def _make(self, wanted: list[_Wanted]) -> None:
        asked = [(one.result, one.request) for one in wanted if one.request and one.result != self._context.growing]
        asked += [(result, request(MIXED.key)) for result, one in asked if is_overlay(one.quantity)]
        unique = {(result, one.quantity, *one.parameters.items()): (result, one) for result, one in asked}
        missing = {key: (result, one) for key, (result, one) in unique.items() if not _is_made(result, one)}
        if tuple(missing) != self._filling:
            self._filling = tuple(missing)
            self._runner.start(deriving(list(missing.values())))
        # Such a map goes out of date with the reference ROI, so it is kept only while it is shown.
        from_blood = [result.node_of(one.row) for result, one in asked if "blood_iodine" in one.parameters]
        for node in [node for node in self._from_blood if node not in from_blood]:
            remove(node)
        self._from_blood = from_blood

    def _find(self, volume: Node | None) -> None:
        (earlier, theirs), identity = self._shown, self._context.chooser.identity
        if volume and (volume is not earlier or theirs is None) and volume.GetImageData():
            self._screen.find(volume, is_new_patient=theirs is not None and not theirs.may_be(identity))
            self._shown = volume, identity

    def _layers(self, wanted: _Wanted) -> Layers:
        result, asked = wanted.result, wanted.request
        if asked is None:
            return Layers()
        node = self._styled(result, asked)
        if is_overlay(asked.quantity):
            return Layers(self._styled(result, request(MIXED.key)) or result.low, node)
        return Layers(node or result.low)

    def _styled(self, result: Result, asked: Request) -> Node | None:
        quantity = asked.row.quantity
        if node := result.node_of(asked.row):
            style(node, quantity, self._settings.preset.windows.get(quantity, quantity.window), again=self._is_afresh)
        return node

    def _caption(self, layers: Layers) -> str:
        """The phase and the map of the topmost volume, and a warning if any volume is another patient's."""
        described = [self._describe(node) for node in (layers.background, layers.overlay) if node]
        identity = self._context.chooser.identity
        if others := [theirs for _text, theirs in described if not theirs.may_be(identity) and theirs.patient]:
            return _("ANOTHER PATIENT: {patient}").format(patient=others[0].heading)
        caption = described[-1][0] if described else ""
        return caption.replace(" · ", "\n") if len(caption) > _LONGEST_LINE else caption

    def _describe(self, node: Node) -> tuple[str, Identity]:
        role = node.GetAttribute(QUANTITY_ATTRIBUTE) or ""
        result = next(
            (one for one in (*self._results, *Result.all()) if one.record.GetNodeReference(role) is node), None
        )
        if result is None or (name := role.replace("_", "-")) not in MAPS:
            return node.GetName(), Identity.of(LoadedVolume.of(node))
        quantity = next((one.quantity for one, its in result.derived if its is node), MAPS[name].quantity)
        label = f"{quantity.kev:g} keV" if quantity.kev else from_library(quantity.label)
        note = from_library(MAPS[name].note)
        return f"{self._settings.label_of(result.phase)} · {label}" + (
            f" ({note})" if note else ""
        ), result.phase.identity


def _is_made(result: Result, asked: Request) -> bool:
    return asked.quantity in result.stored or any(
        one == asked and node.GetSaveWithScene() for one, node in result.derived
    )
