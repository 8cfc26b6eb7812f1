"""Works the real panel with the mouse and the keyboard."""

import time

import slicer
from PySide6 import QtWidgets
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from .strict_qt import QFileDialog, raw, wrap


class User:
    def __init__(self, module):
        self.window = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(self.window)
        self.module_widget = module.MaterialDecompositionWidget(wrap(self.window))
        self.module_widget.setup()
        self.panel, self.logic = self.module_widget.panel, self.module_widget.logic
        self.window.resize(500, 880)
        self.window.show()
        self.module_widget.enter()
        self.wait()

    def __getitem__(self, name):
        return raw(getattr(self.panel.ui, name))

    def close(self):
        self.module_widget.exit()
        self.module_widget.cleanup()
        self.window.close()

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
            if until() if until else not (self.panel.runner.is_busy or self.panel.view.is_busy):
                break
            assert time.monotonic() < deadline, "The panel never got there."
        QtWidgets.QApplication.processEvents()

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
        index = box.findText(text, Qt.MatchFlag.MatchStartsWith)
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

    def draw(self, button, ras):
        self.click(button)
        self.view().drag(ras)
        self.wait()

    def table(self):
        table = self["roiTable"]
        headings = [table.horizontalHeaderItem(column).text() for column in range(table.columnCount())]
        return [
            {name: table.item(row, column).text() for column, name in enumerate(headings)}
            for row in range(table.rowCount())
        ]

    @staticmethod
    def _usable(widget):
        QtWidgets.QApplication.processEvents()
        assert widget.isVisible() and widget.isEnabled(), f"{widget.objectName()} cannot be used."
        return widget
