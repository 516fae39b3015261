"""Tells builds apart, so that only runs on the same one are resumed or compared."""

import hashlib
from pathlib import Path

from .cache import cached_entry, describe_file, digest
from .protocol import Subject

__all__ = []  # internal


def identify(subject: Subject) -> str:
    """A digest of the libraries and Python sources, the same wherever they are installed."""
    files = [*subject.libraries, *sorted(filter(Path.is_file, subject.package.rglob("*.py")))]

    def fill(folder: Path) -> None:
        digests = []
        for path in files:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").digest())
        (folder / "build").write_text(digest(sorted(digests)))

    entry = cached_entry(f"build-{digest(list(map(describe_file, files)))}", fill)
    return (entry / "build").read_text()
