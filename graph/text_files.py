"""Reads text however it was saved, and writes it whole or not at all."""

import codecs
import os
from pathlib import Path
from typing import TextIO

from .errors import InputError


def open_text(path: Path) -> TextIO:
    """UTF-8 with or without a byte-order mark, or UTF-16 with one; any line ending."""
    try:
        with path.open("rb") as file:
            wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        return path.open(encoding="utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        try:
            return file.read()
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def write_text(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(text, encoding="utf-8", errors="backslashreplace")
    partial.replace(path)
