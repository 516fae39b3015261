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
from ...conf.schema import KEYS

__all__ = []  # internal

OVERRIDE = re.compile(r"[+~]{0,2}[A-Za-z_][\w./@]*=")
PLAIN_WORD = re.compile(r"(?!(null|true|false|inf|nan)$)[a-z/][\w./-]*", re.ASCII | re.IGNORECASE)
CHOICE = re.compile(r"\s*choice\s*\((.*)\)\s*")
TOKEN = re.compile(r"""(?<![^,\s])(?:'(?:\\.|[^'])*'|"(?:\\.|[^"])*")|\\.|.""", re.DOTALL)
PATH_KEYS = KEYS.having(Role.TEXT)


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


def quote_paths(arguments: Sequence[str]) -> list[str]:
    return list(map(quote_text, arguments))


def quote_text(argument: str) -> str:
    """Keeps a text key's value as typed. Hydra would read 2026_01 as a number, and fail on é."""
    key, equals, value = argument.partition("=")
    name = key.lstrip("+~")
    if not equals or Role.TEXT not in KEYS[name].roles:
        return argument
    parsed = _parse(value)
    if parsed and (choice := CHOICE.fullmatch(value)):
        value = choice[1]
    is_list = parsed and parsed.is_sweep_override()
    # Beyond Hydra's grammar, a comma that belongs to a sentence or a path separates nothing.
    is_list = is_list or not (parsed or ", " in value or name == "out" or os.path.lexists(value))
    items = [item.strip() for item in _split(value)] if is_list else []
    return f"{key}={','.join(map(_quote_item, items if len(items) > 1 else [value]))}"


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
    return items


def _quote_item(item: str) -> str:
    """Only `null`, quotes, escapes, interpolations and sweeps keep the meaning Hydra gives them."""
    parsed = _parse(item)
    if not parsed:
        return _spell(item)
    is_text = isinstance(parsed.value(), str) and re.search(r"""['"\\]|\$\{""", item)
    return item if item == "null" or is_text or parsed.is_sweep_override() else _spell(item)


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
