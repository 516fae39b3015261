"""A compiler's published releases, and what each needs to be installed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ..graph.errors import InputError

__all__ = []  # internal

# Far stricter than pip, since the text may come from anyone's run folder.
_NUMBER = "[0-9]{1,9}"
SERIES = re.compile(rf"{_NUMBER}\.{_NUMBER}")
RELEASE = re.compile(
    rf"{SERIES.pattern}\.{_NUMBER}((a|b|rc){_NUMBER})?(\.post{_NUMBER})?(\.dev{_NUMBER})?"
    r"(\+[a-z0-9]{1,20})?"
)


@dataclass(frozen=True, kw_only=True)
class Releases:
    """`pins` maps a range of releases, such as "<1.19", to what is installed with those."""

    distribution: str
    oldest: str = "0"  # that graphcov can test
    pins: Mapping[str, Sequence[str]] = field(default_factory=dict)
    links: tuple[str, ...] = ()  # what the compiler looks for at the top of its environment

    def requirements(self, release: Version) -> list[str]:
        fitting = (
            pins
            for span, pins in self.pins.items()
            if SpecifierSet(span).contains(release.base_version)
        )
        return [f"{self.distribution}=={release}", *(pin for pins in fitting for pin in pins)]

    def supports(self, release: Version) -> bool:
        return Version(release.base_version) >= Version(self.oldest)


def parse_version(text: object, name: str) -> Version:
    """A release, or a series of them. `name` is the key or the option that has this value."""
    if isinstance(text, str) and (SERIES.fullmatch(text) or RELEASE.fullmatch(text)):
        return Version(text)
    raise InputError(
        f"{name}: {str(text)[:60]!r} is no version. "
        "Name a release, such as 1.20.1, or the newest of a series, such as 1.20."
    )


def is_series(version: Version) -> bool:
    return len(version.release) == 2


def is_named(release: Version, version: Version) -> bool:
    """Whether `version` is that release, or its series."""
    return release.release[:2] == version.release if is_series(version) else release == version
