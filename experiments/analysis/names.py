"""Labels as a paper spells them. Frames and CSV files keep the labels themselves, as keys."""

import re
from collections import Counter
from collections.abc import Iterable

from ...compilers.protocol import frontend_title
from ...conf.schema import KEYS
from ..store.palette import GENERATORS, generator_title

__all__ = []  # internal

_LABEL = re.compile(r"(?P<generator>\w+)(?: (?P<model>[^\s(]+))?(?: \((?P<details>.+)\))?")
_SETTINGS = {"ops=shared": "22 operators", "ops=shared39": "39 operators"}


def proper_names(labels: Iterable[str]) -> dict[str, str]:
    """A user's own label stays as it is, and so do two that would read alike."""
    names = {label: _proper_name(label) for label in labels}
    uses = Counter(names.values())
    return {label: name if uses[name] == 1 else label for label, name in names.items()}


def _proper_name(label: str) -> str:
    parts = _LABEL.fullmatch(label)
    if not parts or parts["generator"] not in GENERATORS:
        return label
    details = map(_detail, parts["details"].split(", ") if parts["details"] else ())
    return generator_title(parts["generator"], parts["model"], details)


def _detail(text: str) -> str:
    if text in KEYS["frontend"].choices:
        return "all frontends" if text == "all" else frontend_title(text)
    if flag := re.fullmatch(r"(\w+)=(true|false)", text):
        return ("no " if flag[2] == "false" else "") + flag[1].replace("_", " ")
    return _SETTINGS.get(text, text)
