"""The keys that name a release of the compiler."""

import sys
from dataclasses import replace
from pathlib import Path

from packaging.version import Version
from tqdm import tqdm

from ...compilers.environments import UnavailableError, find_release, provide
from ...compilers.protocol import Compiler
from ...compilers.releases import Releases, parse_version
from ...conf.keys import Role
from ...conf.schema import KEYS, Config
from ...graph.errors import InputError
from .composing import values_of

__all__ = []  # internal

VERSION = "compiler.version"
# The other way to choose an installation.
PLACES = (*KEYS.having(Role.INTERPRETER), *KEYS.giving("build_folder"))


def releases_of(compiler: Compiler, name: str) -> Releases:
    if compiler.releases is None:
        raise InputError(f"{name} needs published releases, and {compiler.name} declares none")
    return compiler.releases


def release_named(compiler: Compiler, text: object, name: str) -> Version:
    return find_release(releases_of(compiler, name), parse_version(text, name), name)


def check_no_place(config: Config, name: str) -> None:
    values = values_of(config)
    if place := next((key for key in PLACES if values.get(key)), None):
        raise InputError(
            f"{name} and {place}={values[place]} both say which build to test; omit one"
        )


def install(config: Config, compiler: Compiler) -> Path:
    """The interpreter for `compiler.version`."""
    check_no_place(config, VERSION)
    release = release_named(compiler, config.compiler["version"], VERSION)
    releases = releases_of(compiler, VERSION)
    return provide(releases, release, lambda note: tqdm.write(note, file=sys.stderr))


def check_own_files(compiler: Compiler) -> None:
    """After the probe of a release: a variable may have put another build in its place."""
    top = compiler.interpreter.python.parents[1].resolve()
    for path in (compiler.build.package, *compiler.build.libraries):
        if not path.resolve().is_relative_to(top):
            raise UnavailableError(
                f"{VERSION} is installed in {top}, but {path} is loaded in its place. "
                "Unset PYTHONPATH, or whichever variable points there."
            )


def at_release(config: Config, release: Version | None) -> Config:
    """The same config for this release, whichever build it named."""
    for group, _, name in (key.partition(".") for key in PLACES):
        old = getattr(config, group)
        new = old | {name: None} if isinstance(old, dict) else replace(old, **{name: None})
        config = replace(config, **{group: new})
    return replace(config, compiler=config.compiler | {"version": release and str(release)})
