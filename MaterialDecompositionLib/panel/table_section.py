"""The table of the ROIs, in which they are also chosen, renamed and deleted."""

from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..core.quantities import BONE, VALID
from ..maps.table import MAPS
from ..scene.rois import Roi, delete, rename
from ..scene.round_rois import handles_of
from ..scene.statistics import Measured
from ..scene.volumes import world_point
from .section import Section, as_tool_tip, from_library, offer_ticks, show_text, toggled
from .table_contents import Entry, contents

_MOST_WARNINGS = 4
_NARROWEST_NAME_PX = 70


class TableSection(Section):
    """The first column is the name, and the last two make an ROI the reference and delete it."""

    def connect(self) -> None:
        ui, table = self.ui, self.ui.roiTable
        self._rows: list[tuple[Roi, Measured | None]] = []
        self._entries: list[list[Entry]] = []
        self.on_choice(
            ui.columnsBox, lambda name: setattr(self.settings, "own_columns", toggled(self.settings.columns, name))
        )
        self.bind(ui.haematocritBox, "valueChanged(int)", "haematocrit_percent")
        self.on(table, "cellClicked(int,int)", self._on_click)
        self.on(table, "cellChanged(int,int)", self._on_rename)
        table.horizontalHeader().minimumSectionSize = 10

    def refresh(self) -> None:
        ui, settings = self.ui, self.settings
        maps = [
            (from_library(row.quantity.label), name) for name, row in MAPS.items() if row.quantity not in (VALID, BONE)
        ]
        offer_ticks(ui.columnsBox, _("Columns"), maps, settings.columns)
        ui.haematocritBox.value = settings.haematocrit_percent
        table = contents(settings, self.context.measuring)
        self._rows = table.rows
        self._fill([table.headings, *table.entries])
        keys = [roi.key for roi, _measured in self._rows]
        current = ui.roiTable.currentRow()
        if settings.selected_roi not in keys:
            ui.roiTable.clearSelection()
        else:
            is_current = current in range(len(keys)) and keys[current] == settings.selected_roi
            ui.roiTable.selectRow(current if is_current else keys.index(settings.selected_roi))
        warnings = table.warnings[:_MOST_WARNINGS]
        if more := len(table.warnings) - len(warnings):
            warnings.append(_("{count} more have a warning: point at ⚠, or select them.").format(count=more))
        show_text(ui.warningLabel, "\n".join(warnings))

    def _fill(self, lines: list[list[Entry]]) -> None:
        """Only the cells that have changed, so that a name that is being typed is not lost."""
        table, earlier = self.ui.roiTable, self._entries
        if lines == earlier:
            return
        if not earlier or len(lines[0]) != len(earlier[0]):
            earlier = []
        table.setColumnCount(len(lines[0]))
        table.setRowCount(len(lines) - 1)
        for row, line in enumerate(lines):
            for column, entry in enumerate(line):
                if row >= len(earlier) or entry != earlier[row][column]:
                    set_item = partial(table.setItem, row - 1) if row else table.setHorizontalHeaderItem
                    set_item(column, _item(entry, is_name=column == 0))
        header = table.horizontalHeader()
        for column in range(len(lines[0])):
            header.setSectionResizeMode(column, qt.QHeaderView.Interactive)
        table.resizeColumnsToContents()
        others_px = sum(table.columnWidth(column) for column in range(1, len(lines[0])))
        if table.viewport().width - others_px >= _NARROWEST_NAME_PX:
            header.setSectionResizeMode(0, qt.QHeaderView.Stretch)
        self._entries = lines

    def _on_click(self, row: int, column: int) -> None:
        settings, (roi, measured), from_end = self.settings, self._rows[row], len(self._entries[0]) - column
        if from_end == 1:
            self._delete(roi)
        elif from_end == 2:
            is_reference = settings.phase and settings.phase.reference == roi.key
            settings.choose_reference("" if is_reference else roi.key)
        else:
            settings.selected_roi = roi.key
            if measured and measured.outline.centre_and_top:
                centre = world_point(measured.result.iodine, measured.outline.centre_and_top[0].tolist())
                self.context.screen.linking.look_at(centre)

    def _on_rename(self, row: int, _column: int) -> None:
        self._entries = []
        if name := self.ui.roiTable.item(row, 0).text().strip():
            rename(self._rows[row][0].key, name)

    def _delete(self, roi: Roi) -> None:
        """A round ROI is drawn again with two clicks, but a painted one is somebody's work."""
        question = _("Delete this ROI from every phase? It cannot be brought back.")
        if handles_of(roi) or slicer.util.confirmOkCancelDisplay(question):
            delete(roi.key)


def _item(entry: Entry, *, is_name: bool) -> Any:
    item = qt.QTableWidgetItem(entry.text)
    item.setToolTip(as_tool_tip(entry.tip))
    item.setFlags(qt.Qt.ItemIsEnabled | qt.Qt.ItemIsSelectable | (qt.Qt.ItemIsEditable if is_name else 0))
    item.setTextAlignment((qt.Qt.AlignLeft if is_name else qt.Qt.AlignRight) | qt.Qt.AlignVCenter)
    if entry.colour:
        item.setData(qt.Qt.DecorationRole, qt.QColor.fromRgbF(*entry.colour))
    return item
