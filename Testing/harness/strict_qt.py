"""Slicer's `qt` module, played by PySide6 with PythonQt's rules, so that code which passes here passes there."""

import inspect
import re
import sys
from enum import Enum

from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets

CUSTOM_WIDGETS = []
_ENUM_ARGUMENTS = {
    "open": QtCore.QIODevice.OpenModeFlag,
    "setTextAlignment": QtCore.Qt.AlignmentFlag,
    "setFlags": QtCore.Qt.ItemFlag,
    "setSectionResizeMode": QtWidgets.QHeaderView.ResizeMode,
}
"""PythonQt takes an integer as these methods' last argument."""


def raw(value):
    """The PySide object behind a wrapper, for tests that act as the user."""
    return object.__getattribute__(value, "_raw") if isinstance(value, Wrapped) else value


def wrap(value):
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, list):
        return tuple(map(wrap, value))
    return (
        Wrapped(value) if type(value).__module__.startswith("PySide6") or isinstance(value, QtCore.QObject) else value
    )


def _call(function, arguments):
    return wrap(function(*map(raw, arguments)))


class Wrapped:
    def __init__(self, target):
        object.__setattr__(self, "_raw", target)

    def __eq__(self, other):
        return raw(self) is raw(other)

    def __hash__(self):
        return id(raw(self))

    def __getattr__(self, name):
        target = raw(self)
        if _property(target, name):
            return wrap(target.property(_property(target, name).name()))
        if name == "connect":
            return lambda signature, slot: _connect(target, signature, slot)
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(target, name)
        if isinstance(member, QtCore.SignalInstance):
            # Calling a signal emits it. To connect, use its signature, which the harness can check.
            return lambda *arguments: member.emit(*arguments)
        if name in _ENUM_ARGUMENTS:
            return lambda *arguments: member(*arguments[:-1], _ENUM_ARGUMENTS[name](arguments[-1]))
        return lambda *arguments: _call(member, arguments)

    def __setattr__(self, name, value):
        found = _property(raw(self), name)
        if found is None or not found.isWritable():
            raise AttributeError(f"{type(raw(self)).__name__} has no writable property {name!r}")
        if not raw(self).setProperty(found.name(), raw(value)):
            raise TypeError(f"{name} cannot be set to {value!r}")


def _property(target, name):
    if isinstance(target, QtCore.QObject):
        index = target.metaObject().indexOfProperty("objectName" if name == "name" else name)
        return target.metaObject().property(index) if index >= 0 else None
    return None


def _connect(target, signature, slot):
    """PythonQt only prints of a signal that does not exist; here it fails the test."""
    declared = signature.replace("vtkMRMLNode*", "PyObject")
    if target.metaObject().indexOfSignal(declared) < 0:
        raise AttributeError(f"{type(target).__name__} has no signal {signature}")
    name, types = re.fullmatch(r"(\w+)\((.*)\)", signature).groups()
    parameters = inspect.signature(slot).parameters.values()
    takes = 9 if any(one.kind is one.VAR_POSITIONAL for one in parameters) else len(parameters)
    if "," in types and takes:
        getattr(target, name).connect(lambda first, second: slot(first, second))
    elif types and takes:
        getattr(target, name).connect(lambda value: slot(wrap(value)))
    else:
        getattr(target, name).connect(lambda *_: slot())
    return True


class WrappedClass:
    def __init__(self, kind):
        self._kind = kind

    def __call__(self, *arguments):
        made = self._kind(*map(raw, arguments))
        if self._kind is QtUiTools.QUiLoader:
            for widget in CUSTOM_WIDGETS:
                made.registerCustomWidget(widget)
        return Wrapped(made)

    def __getattr__(self, name):
        member = getattr(self._kind, name)
        if isinstance(member, type):
            raise AttributeError(f"PythonQt has no scoped enum {name}")
        return wrap(member) if isinstance(member, Enum) else lambda *arguments: _call(member, arguments)


class QFileDialog:
    """Answers with the paths that the test has queued, as plain strings like PythonQt's."""

    answers = []  # noqa: RUF012

    @classmethod
    def _answer(cls, parent, caption, *_):
        assert isinstance(raw(parent), QtWidgets.QWidget) and isinstance(caption, str)
        return str(cls.answers.pop(0))

    getOpenFileName = getSaveFileName = getExistingDirectory = _answer


def __getattr__(name):
    for module in (QtCore, QtGui, QtWidgets, QtUiTools):
        if name.startswith("Q") and hasattr(module, name):
            return WrappedClass(getattr(module, name))
    raise AttributeError(name)


def install():
    sys.modules["qt"] = sys.modules[__name__]
