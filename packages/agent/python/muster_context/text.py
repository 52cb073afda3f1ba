"""Names travel as UTF-8 with stray bytes escaped, whatever the locale here."""

import os


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def from_locale(name: str) -> str:
    """A string that Python decoded by the locale, as it travels."""
    return to_text(os.fsencode(name))


def read_optional(path: str, limit: int = -1) -> bytes:
    """Nothing if the file is missing or unreadable."""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return b""
