"""Reads text however it was saved, and writes it whole or not at all."""

import codecs
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from .errors import InputError

PARTIAL_FILES = ".*.partial"  # what a killed writer leaves behind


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


@contextlib.contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once whole. If `durable`, also after a power cut."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as file:
        file.write(text.encode(errors="backslashreplace"))
