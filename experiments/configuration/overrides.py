"""Spells KEY=VALUE overrides, and tells them from a command's own arguments."""

import argparse
import json
import os
import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from ...conf.keys import Role
from ...conf.schema import GROUPS, KEYS

__all__ = []  # internal

OVERRIDE = re.compile(r"[+~]{0,2}[A-Za-z_][\w./@]*=")
PLAIN_WORD = re.compile(r"(?!(null|true|false|inf|nan)$)[a-z/][\w./-]*", re.ASCII | re.IGNORECASE)
CHOICE = re.compile(r"\s*choice\s*\((.*)\)\s*")
TOKEN = re.compile(r"""(?<![^,\s])(?:'(?:\\.|[^'])*'|"(?:\\.|[^"])*")|\\.|.""", re.DOTALL)
PATH_KEYS = KEYS.having(Role.TEXT)
HYDRAS_TEXT = re.compile(
    r"hydra\.(sweep\.dir|launcher\.(account|comment|constraint|name|partition|qos))"
)
# In a preset, these would change the folders and labels of sweeps that an earlier release began.
UNLISTED = ("generator.screen",)
PLUGGABLE = ("generator", "compiler")  # the groups whose option `custom` is a user's class


def as_override(key: str, value: Any) -> str:
    return f"{key}={_spell(value)}"


def _spell(value: Any) -> str:
    if isinstance(value, str) and PLAIN_WORD.fullmatch(value):
        return value
    if isinstance(value, str):  # escaped, so that it is no interpolation
        return QuotedString(escape_interpolations(value), Quote.single).with_quotes()
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_spell(item)}" for name, item in value.items()) + "}"
    return f"[{','.join(map(_spell, value))}]" if isinstance(value, list) else json.dumps(value)


def escape_interpolations(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quote_paths(arguments: Sequence[str]) -> list[str]:
    quoted = list(map(quote_text, arguments))
    for group in PLUGGABLE:
        quoted = _with_open_keys(quoted, group)
    return quoted


def _with_open_keys(arguments: list[str], group: str) -> list[str]:
    """Lets through the keys that only a class, or only some trials of a sweep, are known to take.

    Before a sweep, Hydra holds them against the group's default option, which may not be in it.
    """
    chosen = next((x for x in reversed(arguments) if x.startswith(f"{group}=")), "")
    has_preset = any(key_of(each) in ("experiment", "contender") for each in arguments)
    is_swept = "," in chosen
    if not (is_swept or chosen == f"{group}=custom" or (has_preset and not chosen)):
        return arguments
    opened = []
    for each in arguments:
        # With this option, there is no key that a `+` could collide with.
        opened += [f"{group}=custom"] if is_swept and each == chosen else []
        opened.append(f"++{each}" if each.startswith(f"{group}.") else each)
    return opened


def holds_text(name: str) -> bool:
    """Whether a key's value, or each item of it, is text even if it looks like a number."""
    is_declared = KEYS[name].roles & (Role.TEXT | Role.TEXTS)
    return bool(is_declared or name in GROUPS or HYDRAS_TEXT.fullmatch(name))


def quote_text(argument: str) -> str:
    """Keeps a text key's value as typed. Hydra would read 2026_01 as a number, and fail on é."""
    key, equals, value = argument.partition("=")
    key = f"++{key}" if key in UNLISTED else key
    return key + equals + _quote_value(key.lstrip("+~"), value) if equals else argument


def _quote_value(name: str, value: str) -> str:
    if value[:1] + value[-1:] == "{}" and any(key.startswith(f"{name}.") for key in KEYS):
        pairs = (each.partition(":") for each in _split(value[1:-1]))
        quoted = (k + colon + _quote_value(f"{name}.{k}", v.strip()) for k, colon, v in pairs)
        return "{" + ",".join(quoted) + "}"
    if not holds_text(name):
        return value
    parsed = _parse(value)
    if parsed and (choice := CHOICE.fullmatch(value)):
        value = choice[1]
    exists = os.path.lexists(value)
    # Beyond Hydra's grammar, a comma that belongs to a sentence or a path separates nothing.
    is_sweep = (
        parsed.is_sweep_override() if parsed else not (", " in value or name == "out" or exists)
    )
    # A user's own generator may take a list of paths.
    takes_list = Role.TEXT not in KEYS[name].roles or (name.startswith("generator.") and not exists)
    items = _split(value) if is_sweep else [value]
    return ",".join(_quote_item(item, takes_list=takes_list) for item in items)


def _parse(value: str) -> Override | None:
    try:
        return OverridesParser.create().parse_overrides([f"key={value}"])[0]
    except HydraException:
        return None


def _split(value: str) -> list[str]:
    """At the commas outside quotes and brackets."""
    items, depth = [""], 0
    for token in TOKEN.findall(value):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def _quote_item(item: str, *, takes_list: bool) -> str:
    """Only `null`, quotes, escapes, interpolations and sweeps keep the meaning Hydra gives them."""
    if takes_list and item[:1] + item[-1:] == "[]":
        members = filter(None, _split(item[1:-1]))
        return f"[{','.join(_quote_item(each, takes_list=True) for each in members)}]"
    parsed = _parse(item)
    if not parsed:
        return _spell(item)
    is_text = isinstance(parsed.value(), str) and re.search(r"""['"\\]|\$\{""", item)
    is_mapping = takes_list and isinstance(parsed.value(), dict)
    is_kept = item == "null" or is_text or is_mapping or parsed.is_sweep_override()
    return item if is_kept else _spell(item)


def parse_with_overrides(
    parser: argparse.ArgumentParser, arguments: Sequence[str], keys: str = "compiler.python=PATH"
) -> tuple[Any, list[str]]:
    """Parses a command's own arguments, and returns its KEY=VALUE overrides beside them."""
    parser.epilog = f"Also takes KEY=VALUE overrides of `graphcov run`, such as {keys}."
    own, overrides = [], []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        action = parser._option_string_actions.get(previous)
        is_value = action is not None and action.nargs != 0
        is_override = OVERRIDE.match(argument) and not is_value and not os.path.lexists(argument)
        (overrides if is_override else own).append(argument)
    return parser.parse_intermixed_args(own), overrides
