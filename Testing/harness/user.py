"""Works the real panel with the mouse and the keyboard."""

import csv
import ctypes
import time

import slicer
from PySide6 import QtWidgets
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from .application import ModuleWindow
from .strict_qt import QFileDialog


class User:
    def __init__(self):
        self.window = ModuleWindow()
        self.window.enter()
        self.wait()

    def __getitem__(self, name):
        return self.window.findChildren(QtWidgets.QWidget, name)[-1]

    def close(self):
        self.window.quit()

    @property
    def panel(self):
        return self.window.module_widget.panel

    @property
    def logic(self):
        return self.window.module_widget.logic

    @property
    def result(self):
        return self.panel.settings.current_result

    @property
    def message(self):
        return self["messageLabel"].text()

    def wait(self, until=None):
        """By default, until all work is done."""
        deadline = time.monotonic() + 120
        while True:
            QtWidgets.QApplication.processEvents()
            if until() if until else not self.panel.is_busy:
                break
            assert time.monotonic() < deadline, "The panel never got there."
        QtWidgets.QApplication.processEvents()

    def idle(self, seconds):
        """Like Slicer's event loop with nothing to do, which keeps the interpreter lock."""
        ctypes.PyDLL(None).usleep(int(seconds * 1e6))

    def click(self, name, *, answer=None, wait=True):
        """`answer` is the path to give to the file dialog that opens."""
        QFileDialog.answers[:] = [] if answer is None else [answer]
        button = self._usable(self[name])
        QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=QPoint(8, button.height() // 2))
        if wait:
            self.wait()

    def open(self, section):
        QTest.mouseClick(self._usable(self[section]._header), Qt.MouseButton.LeftButton)
        self.wait()

    def choose(self, box, text):
        box = self[box] if isinstance(box, str) else box
        box = self._usable(getattr(box, "_box", box))
        index = next((one for one in range(box.count()) if box.itemText(one).lstrip("✓ ").startswith(text)), -1)
        assert index >= 0, f"{text!r} is not offered."
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(index, 0))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        self.wait()

    def type(self, edit, text):
        edit = self._usable(self[edit] if isinstance(edit, str) else edit)
        edit.selectAll()
        QTest.keyClicks(edit, text)
        QTest.keyClick(edit, Qt.Key.Key_Return)
        self.wait()

    def view(self, name="Red"):
        return slicer.app.layoutManager().sliceWidget(name)

    def draw(self, button, ras, view="Red"):
        self.click(button)
        self.view(view).mrmlSliceNode().JumpSliceByOffsetting(*ras)
        self.view(view).drag(ras)
        self.wait()

    def table(self):
        table = self["roiTable"]
        headings = [table.horizontalHeaderItem(column).text().split("\n")[0] for column in range(table.columnCount())]
        return [
            {name: table.item(row, column).text() for column, name in enumerate(headings)}
            for row in range(table.rowCount())
        ]

    def figures(self, column="Iodine mean [mg/mL]"):
        """Unrounded, by ROI, from the table as it is copied."""
        self.wait()
        self.click("copyButton")
        rows = csv.DictReader(QtWidgets.QApplication.clipboard().text().splitlines(), delimiter="\t")
        return [float(row[column]) for row in rows]

    def click_cell(self, row, column, *, rename_to=None):
        """A negative column counts from the right."""
        table = self._usable(self["roiTable"])
        item = table.item(row, column % table.columnCount())
        table.scrollToItem(item)
        place = table.visualItemRect(item).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)
        self.wait()
        if rename_to is not None:
            QTest.mouseDClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)
            self.wait()
            self.type(table.viewport().findChild(QtWidgets.QLineEdit), rename_to)

    def shown(self, view):
        """A view's background and foreground."""
        logic = self.view(view).sliceLogic()
        return [layer.GetVolumeNode() for layer in (logic.GetBackgroundLayer(), logic.GetForegroundLayer())]

    def captions(self):
        return [self.view(name).caption for name in slicer.app.layoutManager().sliceViewNames()]

    def choices(self, box):
        return [self[box].itemText(index) for index in range(self[box].count())]

    def _usable(self, widget):
        """Opens the section that it lies in."""
        QtWidgets.QApplication.processEvents()
        self.wait(until=lambda: self.panel.context.runner.is_busy or not self.panel.is_busy)
        holder = widget.parentWidget()
        while holder and not widget.isVisible():
            if holder.property("collapsed"):
                QTest.mouseClick(holder._header, Qt.MouseButton.LeftButton)
                self.wait()
            holder = holder.parentWidget()
        assert widget.isVisible() and widget.isEnabled(), f"{widget.objectName()} cannot be used."
        return widget
