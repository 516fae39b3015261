"""The bytes of a model's files. Large ones are stored once, in a `models/` folder."""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from .errors import InputError, InvalidGraphError, require
from .text_files import replacing

__all__ = []  # internal

STORE = "models"
# A case or a script holds anything up to this size itself.
LARGEST_INLINE = 2**14
# A run's store also serves findings/ID/.
STORE_DEPTH = 3


@dataclass(frozen=True)
class Content:
    digest: str
    size: int
    source: bytes | Path = field(compare=False, repr=False)  # a stored one is read when needed

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(hashlib.sha256(data).hexdigest(), len(data), data)

    @property
    def is_inline(self) -> bool:
        return self.size <= LARGEST_INLINE

    def read(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        data = self.source.read_bytes()
        if hashlib.sha256(data).hexdigest() != self.digest:
            raise InputError(f"{self.source} is damaged; restore it from a copy")
        return data

    def to_json(self) -> dict[str, str]:
        if self.is_inline:
            return {"base64": base64.b64encode(self.read()).decode()}
        return {"stored": self.digest}

    @classmethod
    def from_json(cls, data: Any, folder: Path | None) -> Self:
        """`folder` holds the file that `data` is from."""
        require(isinstance(data, dict) and len(data) == 1, "needs either base64 or stored")
        if "stored" not in data:
            try:
                return cls.of(base64.b64decode(data["base64"], validate=True))
            except (KeyError, TypeError, ValueError):
                raise InvalidGraphError("needs base64 with the file's bytes, or stored") from None
        digest = str(data["stored"])
        require(bool(re.fullmatch("[0-9a-f]{64}", digest)), "stored must be a SHA-256 digest")
        if not (path := folder and _find(digest, folder)):
            raise InvalidGraphError(f"{STORE}/{digest} is missing; copy it along with the case")
        return cls(digest, path.stat().st_size, path)


def store(contents: Iterable[Content], folder: Path) -> None:
    """Makes them available to the cases and scripts in `folder`."""
    for content in contents:
        if not content.is_inline and not _find(content.digest, folder):
            (folder / STORE).mkdir(parents=True, exist_ok=True)
            with replacing(folder / STORE / content.digest, durable=True) as file:
                file.write(content.read())


def drop_unused(contents: Iterable[Content], folder: Path) -> None:
    """Deletes all others from the folder's own store."""
    kept = {content.digest for content in contents}
    for path in folder.glob(f"{STORE}/*"):
        if path.name not in kept:
            path.unlink()


def _find(digest: str, folder: Path) -> Path | None:
    folder = folder.resolve()
    paths = (each / STORE / digest for each in [folder, *folder.parents][:STORE_DEPTH])
    return next((path for path in paths if path.is_file()), None)
