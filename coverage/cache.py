"""Where things that are slow to make are kept between runs."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from .protocol import MeterError


def cache_folder() -> Path:
    """`$GRAPHCOV_CACHE`, else `graphcov` in the XDG cache. It may be deleted between runs."""
    chosen = os.environ.get("GRAPHCOV_CACHE")
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(chosen or Path(base, "graphcov")).expanduser().absolute()


def digest(*parts: object) -> str:
    """A short name for everything that an entry depends on."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def describe_file(path: Path) -> tuple[str, int, int]:
    """Changes whenever the file does, without reading it."""
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns


def cached_entry(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `fill` writes if it is not there yet.

    An entry appears whole or not at all, and concurrent runs make it only once.
    """
    entry = cache_folder() / name
    try:
        if entry.is_dir():
            return entry
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{entry}.lock"):
            if not entry.is_dir():
                _fill_atomically(entry, fill)
    except OSError as error:
        raise MeterError(
            f"cannot make the cache entry {entry}: {error}. "
            "Set GRAPHCOV_CACHE to a writable folder with free space."
        ) from error
    return entry


def _fill_atomically(entry: Path, fill: Callable[[Path], None]) -> None:
    draft = entry.with_name(f"{entry.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)  # left by a killed run
    draft.mkdir()
    try:
        fill(draft)
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
