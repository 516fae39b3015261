"""Zip archives of runs. Each is unpacked once into the cache, since trials need real folders."""

import hashlib
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...coverage.cache import cached_entry, digest
from ...coverage.protocol import MeterError
from ...graph.errors import InputError

__all__ = []  # internal

_ENCRYPTED_FLAG = 0x1
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, OSError)


class Archives:
    """Translates between the paths that a user names and the unpacked copies that are read."""

    def __init__(self) -> None:
        self._origins: dict[Path, Path] = {}  # the archive of each unpacked folder

    def locate(self, path: Path) -> Path:
        """Where to read `path`. `X.zip/trial` is in an archive, and so is a missing `X/trial`."""
        whole = path.expanduser().resolve()
        if not (found := _split_at_archive(whole)):
            return path
        archive, member = found
        folder = _unpack(archive)
        self._origins[folder] = archive
        # Zipping a folder usually keeps its name as the top level.
        below_top = folder / archive.stem / member
        return (
            below_top if below_top.exists() and not (folder / member).exists() else folder / member
        )

    def original(self, path: Path) -> Path:
        """Where `path` would lie if its archive were unpacked in place, which names its trial."""
        for folder, archive in self._origins.items():
            if path.is_relative_to(folder):
                beside = archive.with_name(folder.name)
                return (archive if beside.exists() else beside) / path.relative_to(folder)
        return path

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """A message should point at the user's archive, not at the cache."""
        try:
            yield
        except InputError as error:
            message = str(error)
            for folder, archive in self._origins.items():
                message = message.replace(str(folder), str(archive))
            if message == str(error):
                raise
            raise InputError(message) from None


def _split_at_archive(path: Path) -> tuple[Path, Path] | None:
    for outer in (path, *path.parents):
        if outer.exists():
            is_archive = outer.is_file() and outer.suffix.lower() == ".zip"
            return (outer, path.relative_to(outer)) if is_archive else None
        if (archive := Path(f"{outer}.zip")).is_file():
            return archive, path.relative_to(outer)
    return None


def _unpack(archive: Path) -> Path:
    """The folder has the archive's name, because that labels a bare curve at its top."""
    name = archive.stem.strip(".") or "archive"
    try:
        with archive.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        key = f"archives/{digest(content, name)}"
        return (cached_entry(key, lambda entry: _extract(archive, entry / name)) / name).resolve()
    except OSError as error:
        raise InputError(f"cannot read {archive}: {error.strerror}") from None
    except MeterError as error:
        raise InputError(f"cannot unpack {archive}: {error}") from None


def _extract(archive: Path, folder: Path) -> None:
    members = _checked_members(archive)
    size = sum(member.file_size for member in members)
    if size > shutil.disk_usage(folder.parent).free:
        raise OSError(f"the archive unpacks to {size:,} bytes, which is more than is free")
    with zipfile.ZipFile(archive) as opened:
        # This drops `..` and roots from names, and makes no links, so nothing lands outside.
        try:
            opened.extractall(folder, members)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise InputError(
                f"{archive} has a file and a folder of one name; zip the runs again"
            ) from None


def _checked_members(archive: Path) -> list[zipfile.ZipInfo]:
    """Reads everything once, so that a later failure is the disk's and not the archive's."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = opened.infolist()
            if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
                raise InputError(f"{archive} is encrypted; unzip it, and name the folder")
            if damaged := opened.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its check")
    except NotImplementedError as error:
        raise InputError(
            f"{archive} uses a zip feature that Python lacks ({error}); "
            "unzip it, and name the folder"
        ) from None
    except _DAMAGE as error:
        cause = f"damaged or not a zip archive ({error})" if archive.stat().st_size else "empty"
        raise InputError(f"{archive} is {cause}; copy or download it again") from None
    for member in members:
        member.filename = member.filename.replace("\\", "/")  # as Windows PowerShell writes them
    members = [
        member
        for member in members
        if member.filename.strip("./") and not member.filename.startswith("__MACOSX/")
    ]
    if not members:
        raise InputError(f"{archive} is empty; zip a run or a folder of runs")
    return members
