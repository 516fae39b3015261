"""Where things that are slow to make are kept between runs."""

import contextlib
import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from .locks import locked
from .protocol import MeterError
from .room import check_room

_CHUNK_BYTES = 2**20


def cache_folder() -> Path:
    """`$GRAPHCOV_CACHE`, else `graphcov` in the XDG cache. It may be deleted between runs."""
    chosen = os.environ.get("GRAPHCOV_CACHE")
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = Path(chosen or Path(base, "graphcov"))
    try:
        return folder.expanduser().absolute()
    except RuntimeError:
        raise MeterError(
            f"there is no home folder for the cache {folder}. "
            "Set HOME, or set GRAPHCOV_CACHE to a writable folder."
        ) from None


def digest(*parts: object) -> str:
    """A short name for everything that an entry depends on."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def describe_file(path: Path) -> tuple[str, int, int]:
    """Changes whenever the file does, without reading it."""
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns


def cached_entry(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `fill` writes if it is missing or damaged.

    An entry appears whole or not at all, and concurrent runs make it only once.
    """
    entry = cache_folder() / name
    seal, lock = Path(f"{entry}.checksum"), Path(f"{entry}.lock")
    try:
        if _is_intact(entry, seal):
            return entry
        if "/" in name and not entry.parent.is_dir():
            with contextlib.suppress(OSError):  # another run may just have made the folder
                entry.parent.unlink()
        entry.parent.mkdir(parents=True, exist_ok=True)
        if lock.is_dir() or lock.is_symlink():
            _remove(lock)
        with locked(lock, wait=True):
            if not _is_intact(entry, seal):
                _fill_atomically(entry, seal, fill)
    except OSError as error:
        raise MeterError(
            f"cannot make the cache entry {entry}: {error}. "
            "Set GRAPHCOV_CACHE to a writable folder with free space."
        ) from error
    return entry


def _is_intact(entry: Path, seal: Path) -> bool:
    """Files that were added, as by a file manager, do no harm."""
    try:
        recorded = dict(json.loads(seal.read_bytes()))
        return "." in recorded and all(
            _checksum(entry / name) == recorded[name] for name in recorded
        )
    except (OSError, TypeError, ValueError):
        return False


def _checksum(path: Path) -> str:
    """Of the content. Size and time would miss the zeros that a power cut leaves."""
    if path.is_dir():
        return "folder"
    with path.open("rb") as file:
        value = 0
        while chunk := file.read(_CHUNK_BYTES):
            value = zlib.crc32(chunk, value)
        return f"{file.tell()}:{value}"


def _fill_atomically(entry: Path, seal: Path, fill: Callable[[Path], None]) -> None:
    draft = Path(f"{entry}.draft")
    _remove(draft)  # left by a killed run
    draft.mkdir()
    try:
        fill(draft)
        _remove(seal)
        paths = (draft, *draft.rglob("*"))
        seal.write_text(
            json.dumps({str(each.relative_to(draft)): _checksum(each) for each in paths})
        )
        # An entry that only lacked its checksum stays in place, since another run may be using it.
        if not _is_intact(entry, seal):
            _remove(entry)
            draft.rename(entry)
    except Exception:
        check_room(entry.parent)  # or a program that `fill` ran would get the blame
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
