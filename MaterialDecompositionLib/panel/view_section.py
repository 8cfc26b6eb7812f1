"""The presets, the sliders, and the map and the plane of each view."""

from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..core.quantities import MONOENERGETIC
from ..maps.table import MAPS
from ..scene.presets import PRESETS
from ..scene.view_nodes import PLANES
from .section import Section, from_library, offer
from .showing import Showing


class ViewSection(Section):
    """Any view takes any row of the table of maps."""

    def connect(self) -> None:
        ui = self.ui
        self._showing = Showing(self.context)
        self._buttons: dict[str, Any] = {}
        for name, preset in PRESETS.items():
            button = self._buttons[name] = qt.QPushButton(preset.label)
            button.objectName, button.checkable, button.minimumWidth = f"{name}Button", True, 40
            ui.presetRow.layout().addWidget(button)
            self.on(button, "clicked()", partial(self._on_preset, name))
        self._boxes = [(getattr(ui, f"mapBox{place}"), getattr(ui, f"planeBox{place}")) for place in range(1, 5)]
        for place, (map_box, plane_box) in enumerate(self._boxes):
            self.on_choice(map_box, partial(self._on_map, place))
            self.on_choice(plane_box, partial(self.context.screen.set_plane, place))
        self.on(ui.kevSlider, "valueChanged(int)", self._on_kev)
        self.on(ui.overlaySlider, "valueChanged(int)", self._on_overlay)

    def refresh(self) -> None:
        ui, settings = self.ui, self.settings
        if slicer.app.layoutManager():
            self._showing.update()
        has_maps = settings.current_result is not None
        ui.kevSlider.enabled = ui.overlaySlider.enabled = ui.eachViewSection.enabled = has_maps
        for name, button in self._buttons.items():
            button.checked = name == settings.preset_name
        ui.kevSlider.value, ui.overlaySlider.value = settings.kev, settings.overlay_percent
        ui.kevLabel.text = str(settings.kev)
        maps = [(from_library(row.quantity.label), name) for name, row in MAPS.items()]
        planes = list(zip((_("Axial"), _("Coronal"), _("Sagittal")), PLANES, strict=True))
        turned = self.context.screen.planes or settings.preset.planes
        for (map_box, plane_box), name, plane in zip(self._boxes, settings.maps, turned, strict=True):
            offer(map_box, maps, name)
            offer(plane_box, planes if plane else [(_("Oblique"), PLANES[0]), *planes], plane)

    def leave(self) -> None:
        self.settings.own_planes = self.context.screen.planes or self.settings.own_planes
        self.context.screen.hand_back()

    def release(self) -> None:
        self._showing.forget()
        self.context.screen.hand_back()

    @property
    def is_busy(self) -> bool:
        return self._showing.is_busy

    def _on_preset(self, name: str) -> None:
        self.settings.choose_preset(name)
        self._showing.start_afresh()

    def _on_map(self, place: int, name: str) -> None:
        self.settings.own_maps = tuple(name if index == place else one for index, one in enumerate(self.settings.maps))
        self.context.screen.unfill(place)

    def _on_kev(self, kev: int) -> None:
        self.settings.kev = kev
        if MONOENERGETIC.file_stem not in self.settings.maps:
            self._on_map(len(self._boxes) - 1, MONOENERGETIC.file_stem)

    def _on_overlay(self, percent: int) -> None:
        self.settings.overlay_percent = percent
        self._showing.apply_opacity()
