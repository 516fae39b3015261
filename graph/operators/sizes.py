"""Sizes that follow from the shapes of a node's operands, such as "4*a1" or "a0+b0".

`a0` is the size of the first operand's axis 0, and `b2` that of the second one's axis 2. No symbol
is named, so a node stays right when symbols are renamed, bound or dropped.
"""

import functools
import operator
import re
import string
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from ..errors import InvalidGraphError, require
from ..tensors import Shape
from .attributes import integer

__all__ = []  # internal

Size = int | str
# A number, an operand and its axis, or two sides and the sign between them.
Tree: TypeAlias = "int | tuple[int, int] | tuple[Tree, str, Tree]"
Term = TypeVar("Term")

_FACTOR = r"(?:[a-z][0-7]|[0-9]{1,9})"
_GRAMMAR = re.compile(rf"{_FACTOR}(?:[-+*]{_FACTOR}|//[1-9][0-9]{{0,8}}){{0,15}}")
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv}


def size(value: Any) -> Size:
    """size"""
    if not isinstance(value, str):
        return integer(value)
    text = value.replace(" ", "")
    require(_GRAMMAR.fullmatch(text), f'needs a size such as 3, "4*a1" or "a0+b0", not {value!r}')
    return text


def axis_size(operand: int, axis: int) -> str:
    return f"{string.ascii_lowercase[operand]}{axis}"


@functools.lru_cache(maxsize=1024)
def _parsed(text: str) -> Tree:
    """With Python's precedence."""
    for signs in (r"[-+]", r"\*|//"):
        if last := re.fullmatch(rf"(.+)({signs})(.+)", text):
            return _parsed(last[1]), last[2], _parsed(last[3])
    return int(text) if text.isdecimal() else (ord(text[0]) - ord("a"), int(text[1]))


def fold(
    size: Size,
    number: Callable[[int], Term],
    axis: Callable[[int, int], Term],
    combine: Callable[[Term, str, Term], Term],
) -> Term:
    """Builds a size up from its parts. `axis` gets an operand's position and one of its axes."""

    def built(tree: Tree) -> Term:
        if isinstance(tree, int):
            return number(tree)
        return axis(*tree) if len(tree) == 2 else combine(built(tree[0]), tree[1], built(tree[2]))

    return built(_parsed(size) if isinstance(size, str) else size)


def value_of(size: Size, shapes: Sequence[Shape]) -> int:
    def axis(operand: int, at: int) -> int:
        if operand >= len(shapes) or at >= len(shapes[operand]):
            raise InvalidGraphError(f"no operand has the axis {axis_size(operand, at)}")
        return shapes[operand][at]

    return fold(size, int, axis, lambda left, sign, right: _ARITHMETIC[sign](left, right))
