"""Checks of a generator's config keys. Each returns the value, or raises `InputError`."""

from collections.abc import Collection

from ..graph.errors import InputError, describe_unknown


def check_choice(kind: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(describe_unknown(kind, value, choices))
    return value


def check_count(key: str, value: object, *, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
        raise InputError(f"generator.{key} is {value!r}; give a whole number from {minimum} up")
    return value


def check_probability(key: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"generator.{key} is {value!r}; give a probability from 0 to 1")
    return value


def check_flag(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"generator.{key} is {value!r}; give true or false")
    return value
