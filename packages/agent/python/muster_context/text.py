"""Names are sent as UTF-8, with invalid bytes escaped as surrogates, whatever this machine's locale."""

import os


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def from_locale(name: str) -> str:
    """Converts a string that Python decoded by the locale to the form in which names are sent."""
    return to_text(os.fsencode(name))


def read_optional(path: str, limit: int = -1) -> bytes:
    """Returns no bytes if the file is missing or unreadable."""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return b""
