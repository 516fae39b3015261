"""Rules for the operators whose sizes follow from their operands' shapes."""

import numpy as np

from ....graph.operators.sizes import Size, fold
from .shapes import concat, shape_of
from .site import Rule, Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal

# No size is negative, so it does not matter that Div rounds towards zero.
ARITHMETIC = {"+": "Add", "-": "Sub", "*": "Mul", "//": "Div"}


def _computed(w: Writer, s: Site, size: Size, shape: tuple[int, ...]) -> Value:
    """As exporters write it. `shape` is that of a scalar, or of a vector of one element."""

    def number(value: int) -> Value:
        return w.stored(np.full(shape, value, "int64"))

    def axis(operand: int, at: int) -> Value:
        return w.add("Gather", shape_of(w, s.operands[operand]), number(at), shape=shape)

    return fold(size, number, axis, lambda left, sign, right: w.add(ARITHMETIC[sign], left, right))


def _shape(w: Writer, s: Site) -> Value:
    return concat(w, [_computed(w, s, size, (1,)) for size in s["shape"]], 0)


def _reshape(w: Writer, s: Site) -> Value:
    keeps_zero = 1 if 0 in s.shape else None
    return w.add("Reshape", s.x, _shape(w, s), shape=s.shape, allowzero=keeps_zero)


def _expand(w: Writer, s: Site) -> Value:
    return w.add("Expand", s.x, _shape(w, s), shape=s.shape)


def _arange(w: Writer, s: Site) -> Value:
    ends = (_computed(w, s, s[name], ()) for name in ("start", "end", "step"))
    return w.cast(w.add("Range", *ends, shape=s.shape), s.dtype)


def _greater(w: Writer, s: Site) -> Value:
    return w.test("Greater", *(_computed(w, s, s[name], ()) for name in ("left", "right")))


RULES: dict[str, Rule] = {
    **dict.fromkeys(("symbolic_reshape", "dynamic_reshape"), _reshape),
    **dict.fromkeys(("symbolic_broadcast_to", "dynamic_broadcast_to"), _expand),
    "arange": _arange,
    "size_greater": _greater,
}
