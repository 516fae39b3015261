"""Cached environments that each hold one release of a compiler.

An environment has the release and its pins, and borrows all else from graphcov's own. So two of
them differ only in the compiler, and none needs its own copy of an importer's library.
"""

import functools
import importlib.util
import os
import re
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.version import Version

from ..coverage.cache import cache_folder, cached_entry, digest
from ..graph.errors import InputError
from .releases import RELEASE, Releases, is_named, is_series

__all__ = []  # internal

FOLDER = "releases"
LISTING_SECONDS, MOST_LISTED = 300, 12
# If graphcov is killed, pip must not go on writing where the next run starts afresh.
_PIP_WITH_PARENT = """\
import os, runpy, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""
_WHEELS_ONLY = ("--only-binary", ":all:")  # building anything else would run its code


class UnavailableError(InputError):
    """A release cannot be installed here."""


def find_release(releases: Releases, version: Version, name: str) -> Version:
    """The release that `version` means. The index is not asked about one that is in the cache."""
    if not releases.supports(version):
        raise InputError(
            f"{name}: graphcov tests {releases.distribution} from {releases.oldest} on, "
            f"so not {version}"
        )
    if not is_series(version) and _is_cached(releases, version):
        return version
    known = published(releases, previews=True)
    # The index is listed without builds such as +cpu, so pip has to say whether it has that.
    if named := [each for each in known if is_named(each, Version(version.public))]:
        newest = max(named, key=lambda each: (not each.is_prerelease, each))
        return newest if is_series(version) else version
    finals = [str(each) for each in known if not each.is_prerelease]
    listed = ", ".join(finals) if len(finals) <= MOST_LISTED else f"{finals[0]} to {finals[-1]}"
    near = [str(each) for each in known if each.release[:2] == version.release[:2]]
    listed += f", with {', '.join(near)}" if near and len(finals) > MOST_LISTED else ""
    raise InputError(
        f"{name}: pip finds no {releases.distribution} {version} for this machine. It has {listed}."
    )


def published(releases: Releases, *, previews: bool = False) -> list[Version]:
    """Those that graphcov supports and that pip's index or the cache has, the oldest first."""
    listed, failure = _ask_index(releases.distribution)
    entries = (cache_folder() / FOLDER).glob(f"{releases.distribution}-*/")
    cached = _versions([each.name.split("-")[-2] for each in entries])
    found = {*listed, *(each for each in cached if _is_cached(releases, each) and not each.local)}
    usable = [x for x in found if releases.supports(x) and (previews or not x.is_prerelease)]
    if not usable:
        cause = failure or f"it has none from {releases.oldest} on"
        raise InputError(f"pip lists no release of {releases.distribution} ({cause})")
    return sorted(usable)


def provide(releases: Releases, release: Version, notify: Callable[[str], None]) -> Path:
    """The interpreter of the release's environment, which is made if the cache lacks it."""

    def fill(folder: Path) -> None:
        notify(f"note: installing {releases.distribution} {release} into {folder.parent}")
        _install(folder, releases.requirements(release))
        for name in _links(releases):
            (folder / name).symlink_to(Path(sys.prefix, name))

    name = _entry_name(releases, release)
    # Checking every file takes a moment, so a process does it once.
    if (entry := cache_folder() / name) not in _checked or not entry.is_dir():
        _checked.add(cached_entry(name, fill))
    return entry / "bin" / "python"


_checked: set[Path] = set()


def _entry_name(releases: Releases, release: Version) -> str:
    host = sys.version, sys.base_prefix, _borrowed(), _links(releases)
    key = digest(releases.requirements(release), host)
    return f"{FOLDER}/{releases.distribution}-{release}-{key[:10]}"


def _is_cached(releases: Releases, release: Version) -> bool:
    return (cache_folder() / _entry_name(releases, release)).is_dir()


def _borrowed() -> list[str]:
    own = {*site.getsitepackages(), site.getusersitepackages()}
    return [each for each in dict.fromkeys(sys.path) if each in own]


def _links(releases: Releases) -> list[str]:
    return [name for name in releases.links if Path(sys.prefix, name).exists()]


def _versions(texts: Sequence[str]) -> list[Version]:
    return [Version(each) for each in texts if RELEASE.fullmatch(each)]


@functools.cache
def _ask_index(distribution: str) -> tuple[list[Version], str]:
    """The versions, or else why there are none."""
    arguments = ["index", "versions", "--pre", "--retries", "1", *_WHEELS_ONLY, distribution]
    with tempfile.TemporaryDirectory(prefix="graphcov-") as scratch:
        try:
            output = _pip(_create(Path(scratch)), arguments, seconds=LISTING_SECONDS)
        except UnavailableError as error:
            return [], str(error)
    line = re.search(r"^Available versions: (.*)", output, re.MULTILINE)
    return [Version(each.public) for each in _versions(line[1].split(", ") if line else [])], ""


def _create(folder: Path) -> Path:
    """Returns its interpreter. Only that is ever used, so the folder may be moved."""
    try:
        venv.create(folder, symlinks=True, with_pip=not importlib.util.find_spec("pip"))
    except (subprocess.CalledProcessError, SystemExit, ValueError) as error:
        raise UnavailableError(f"cannot make an environment with pip: {error}") from None
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (packages / "borrowed.pth").write_text("".join(f"{each}\n" for each in _borrowed()))
    return folder / "bin" / "python"


def _install(folder: Path, requirements: Sequence[str]) -> None:
    python = _create(folder)
    install = ["install", "--quiet", "--no-user", "--no-warn-conflicts", *_WHEELS_ONLY]
    try:
        # These are never borrowed, or upgrading graphcov's own would change them.
        _pip(python, [*install, "--ignore-installed", "--no-deps", "--", *requirements])
        _pip(python, [*install, "--", *requirements])
    except UnavailableError as error:
        raise UnavailableError(f"pip cannot install {' '.join(requirements)}: {error}") from None


def _pip(python: Path, arguments: Sequence[str], *, seconds: float | None = None) -> str:
    """With the user's settings, which alone say where packages come from."""
    folder = python.parents[1]
    # These would send the packages elsewhere, or count others as installed.
    dropped = ("PYTHONPATH", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON", "PIP_QUIET")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    settings, (ours, theirs) = folder / "pip.conf", os.pipe()
    settings.symlink_to(Path(sys.prefix, settings.name))
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            process = subprocess.run(
                [python, "-P", "-c", _PIP_WITH_PARENT, "--no-input", *arguments],
                env=environment | {"TMPDIR": scratch, "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
                stdin=ours,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=seconds,
            )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"no answer in {seconds} s") from None
    finally:
        os.close(ours)
        os.close(theirs)
        settings.unlink()
    if process.returncode:
        lines = process.stderr.strip().splitlines() or [f"exit status {process.returncode}"]
        cause = next((line for line in lines if line.startswith("ERROR: ")), lines[-1])
        is_offline = "Retrying (" in process.stderr
        raise UnavailableError(
            "it cannot reach its index" if is_offline else cause.removeprefix("ERROR: ")[:300]
        )
    return process.stdout
