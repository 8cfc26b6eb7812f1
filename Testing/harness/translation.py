"""Plays `slicer.i18n`. Text stays English, unless a test sets `MARK` to see what has passed through here."""

import sys

MARK = "{}"


def tr(text):
    return MARK.replace("{}", text)


def translate(context, text):
    return tr(text)


def install():
    sys.modules["slicer.i18n"] = sys.modules[__name__]
