"""Users' text, in the forms that DICOM allows (PS3.5 6.2)."""

import unicodedata

LONG_STRING_BYTES = 64
_ELLIPSIS = "..."


def long_string(text: str, limit_bytes: int = LONG_STRING_BYTES) -> str:
    """Return the text as one line without a backslash, which would split the value. A long one loses its middle.

    The standard counts characters, but archives often count bytes.
    """
    encoded = " ".join(long_text(text).replace("\\", "/").split()).encode()
    if len(encoded) <= limit_bytes:
        return encoded.decode()
    half = (limit_bytes - len(_ELLIPSIS)) // 2
    return encoded[:half].decode(errors="ignore") + _ELLIPSIS + encoded[-half:].decode(errors="ignore")


def long_text(text: str) -> str:
    """Return the text with DICOM's line breaks, and a space for each other control character."""
    lines = ("".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in line) for line in text.split("\n"))
    return "\r\n".join(lines)
