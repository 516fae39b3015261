"""Checks the values of a config's keys, beyond what their types say."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...conf.keys import Role
from ...conf.schema import KEYS
from ...graph.errors import InputError, describe_unknown

__all__ = []  # internal


class BadValueError(InputError):
    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def check_values(values: Mapping[str, Any]) -> None:
    """What holds for every config, also a recorded one. `values` has dotted keys."""
    _check(values, _find_problem)


def check_usable(values: Mapping[str, Any]) -> None:
    """What must hold besides for a config to be run on this machine."""
    _check(values, _find_obstacle)


def _check(values: Mapping[str, Any], find: Callable[[str, Any], str]) -> None:
    is_plugin = not str(values.get("generator._target_")).startswith("graphcov.")
    for name, value in values.items():
        is_plugins_own = is_plugin and name.startswith("generator.")
        if value is not None and not is_plugins_own and (problem := find(name, value)):
            raise BadValueError(problem, name)


def _find_problem(name: str, value: Any) -> str:
    roles, choices = KEYS[name].roles, KEYS[name].choices
    items: Any = value if isinstance(value, list) else [value]
    is_nested = any(isinstance(item, list | dict) for item in items)
    if is_nested and (choices or Role.TEXTS in roles):
        return f"{name}={value} has brackets within brackets; give a flat list"
    if choices and not (items and all(item in choices for item in items)):
        if isinstance(choices, range):
            return f"{name}={value} is out of range; choose from {choices[0]} to {choices[-1]}"
        return describe_unknown(name, value, choices)
    if Role.POSITIVE in roles and not 0 < items[0] < math.inf:
        return f"{name}={value} is out of range; give a number above 0"
    if Role.NOT_NEGATIVE in roles and not 0 <= items[0] < math.inf:
        return f"{name}={value} is out of range; give a number of 0 or more"
    if Role.TEXT in roles and not isinstance(value, str):
        return f"{name}={value} is no text; give one name or path"
    if name == "fail_on_findings" and not isinstance(value, bool):
        from ...runner.outcome import FAILURES  # takes a second, which most commands need not wait

        if not isinstance(value, list) or is_nested or not all(each in FAILURES for each in value):
            return f"fail_on_findings is true, false or a list of {', '.join(FAILURES)}"
    return ""


def _find_obstacle(name: str, value: Any) -> str:
    key = KEYS[name]
    if key.most < math.inf and value > key.most:
        return f"{name}={value} is out of range; give at most {key.most:,}"
    if Role.PATH in key.roles:
        try:
            Path(value).expanduser().stat()
        except (FileNotFoundError, NotADirectoryError):
            pass  # whoever needs the file says so
        except (OSError, RuntimeError, ValueError) as error:
            return f"{name}={value} is no usable path: {getattr(error, 'strerror', error)}"
    return ""
