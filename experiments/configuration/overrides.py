"""Spells KEY=VALUE overrides, and tells them from a command's own arguments."""

import argparse
import json
import os
import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from ...conf.keys import Role
from ...conf.schema import KEYS

__all__ = []  # internal

OVERRIDE = re.compile(r"[+~]{0,2}[A-Za-z_][\w./@]*=")
PLAIN_WORD = re.compile(r"(?!(null|true|false|inf|nan)$)[a-z/][\w./-]*", re.ASCII | re.IGNORECASE)
PATH_KEYS = KEYS.having(Role.TEXT)


def as_override(key: str, value: Any) -> str:
    def spelled(value: Any) -> str:
        if isinstance(value, str) and PLAIN_WORD.fullmatch(value):
            return value
        if isinstance(value, str):  # escaped, so that it is no interpolation
            return QuotedString(value.replace("${", r"\${"), Quote.single).with_quotes()
        if isinstance(value, dict):
            return "{" + ",".join(f"{name}:{spelled(item)}" for name, item in value.items()) + "}"
        return (
            f"[{','.join(map(spelled, value))}]" if isinstance(value, list) else json.dumps(value)
        )

    return f"{key}={spelled(value)}"


def quote_paths(arguments: Sequence[str]) -> list[str]:
    """Hydra's grammar has no brackets or non-ASCII letters outside quotes, but paths do."""
    parser = OverridesParser.create()

    def quoted(argument: str) -> str:
        key, _, value = argument.partition("=")
        try:
            if key in PATH_KEYS:
                parser.parse_overrides([argument])
        except HydraException:
            return as_override(key, value)
        return argument

    return [quoted(argument) for argument in arguments]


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
