"""Stand-ins for the CTK and qMRML widgets of the panel. They offer only what those declare in Slicer 5.12."""

from PySide6 import QtWidgets
from PySide6.QtCore import Property, Qt, Signal


def stored(kind, name, default):
    return Property(
        kind, lambda self: self.__dict__.get(name, default), lambda self, value: self.__dict__.update({name: value})
    )


class ctkCollapsibleButton(QtWidgets.QWidget):
    contentsCollapsed = Signal(bool)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._collapsed, self._text, self._hidden = False, "", []
        self._header = QtWidgets.QPushButton(self)
        self._header.setStyleSheet("text-align: left; padding: 3px 8px; background: #dcdcdc; border: 1px solid #bbb")
        self._header.clicked.connect(lambda: self._set_collapsed(not self._collapsed))
        self.setContentsMargins(0, 24, 0, 0)

    def resizeEvent(self, event):
        self._header.setGeometry(0, 0, self.width(), 24)

    def showEvent(self, event):
        self._apply()

    def _set_text(self, text):
        self._text = text

    def _set_collapsed(self, collapsed):
        self._collapsed = collapsed
        self._apply()
        self.contentsCollapsed.emit(collapsed)

    def _apply(self):
        self._header.setText(f"{'▸' if self._collapsed else '▾'}  {self._text}")
        self.setMaximumHeight(24 if self._collapsed else 16777215)
        children = self.findChildren(QtWidgets.QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        if self._collapsed:
            self._hidden += [child for child in children if child is not self._header and not child.isHidden()]
        for child in self._hidden:
            child.setVisible(not self._collapsed)
        if not self._collapsed:
            self._hidden = []

    text = Property(str, lambda self: self._text, _set_text)
    collapsed = Property(bool, lambda self: self._collapsed, _set_collapsed)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    nodeActivated = Signal(object)
    nodeTypes = stored("QStringList", "_types", [])
    noneEnabled = stored(bool, "_none", False)
    showChildNodeTypes = stored(bool, "_children", True)
    addEnabled = stored(bool, "_add", True)
    removeEnabled = stored(bool, "_remove", True)
    selectNodeUponCreation = stored(bool, "_select", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._nodes, self._scene = [], None
        self._box = QtWidgets.QComboBox()
        self._box.setSizeAdjustPolicy(self._box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._box.activated.connect(lambda index: self.nodeActivated.emit(self._nodes[index]))
        QtWidgets.QHBoxLayout(self).addWidget(self._box)
        self.layout().setContentsMargins(0, 0, 0, 0)

    def setMRMLScene(self, scene):
        self._scene = scene

    def currentNode(self):
        return self._nodes[self._box.currentIndex()] if self._box.currentIndex() >= 0 else None

    def setCurrentNode(self, node):
        listed = [one for one in self._scene.GetNodes() if one.GetClassName() in self.nodeTypes]
        self._nodes = [None] * self.noneEnabled + listed
        self._box.clear()
        self._box.addItems([one.GetName() if one else "None" for one in self._nodes])
        self._box.setCurrentIndex(self._nodes.index(node) if node in self._nodes else -1)
