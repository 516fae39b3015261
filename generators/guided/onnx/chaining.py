"""Feeds a result of one model to another."""

import math
from collections.abc import Callable

import numpy as np

from ....graph.errors import require
from . import roles
from .opsets import move_to
from .sketch import Shape, Sketch, code_of, static_type
from .values import DTYPES, is_float
from .variations import one_of

__all__ = []  # internal

MOST_NODES = 24


def chain(
    front: Sketch, make_back: Callable[[Shape, np.dtype], Sketch], random: np.random.Generator
) -> None:
    """`make_back` is told of the tensor that it will get, but may want another type."""
    require(front.is_flat and len(front.nodes) < MOST_NODES, "it cannot grow")
    types = front.types()
    tensors = [(name, *found) for name in front.outputs if (found := static_type(types.get(name)))]
    result, shape, dtype = one_of([each for each in tensors if each[2].name in DTYPES], random)
    back = make_back(shape, dtype)
    require(back.is_flat and not back.containers, "it cannot be joined")
    entry = one_of(roles.data_leaves(back)[:1], random)
    _check_conditioning(front, dtype, roles.operators_after(back, entry), is_empty=0 in shape)
    move_to(back, front.opset)
    inner = [*back.leaves, *(name for node in back.nodes for name in node.output if name)]
    names = {name: front.fresh() for name in inner}
    names[entry] = _adapted(front, result, shape, dtype, back.leaves.pop(entry).value)
    back.rename(names)
    kept = [name for name in front.outputs if name != result or random.random() < 0.2]
    front.outputs = list(dict.fromkeys([*kept, *back.outputs]))
    front.nodes += back.nodes
    front.leaves |= back.leaves
    front.declared |= back.declared
    front.opsets = back.opsets | front.opsets
    front.forget_results()


def _check_conditioning(front: Sketch, dtype: np.dtype, after: set[str], *, is_empty: bool) -> None:
    before, leaves = {node.op_type for node in front.nodes}, front.leaves.values()
    require(not is_empty or after <= roles.TAKING_EMPTY, "it takes no empty tensor")
    if not is_float(dtype):
        require(after <= roles.EXACT - {"Abs", "Neg"} | {"Cast", "Not"}, "it may overflow")
        return
    if before & roles.PARTIAL or any(roles.has_special_values(leaf.value) for leaf in leaves):
        require(after <= roles.TOTAL, "NaN has no defined result")
    require(before <= roles.EXACT or after <= roles.SMOOTH, "it would magnify rounding errors")


def _adapted(sketch: Sketch, name: str, shape: Shape, dtype: np.dtype, wanted: np.ndarray) -> str:
    if dtype != wanted.dtype:
        require(wanted.dtype.name in ("float32", "float64"), "the values may not fit")
        name = sketch.add("Cast", name, to=code_of(wanted))
    if shape == wanted.shape:
        return name
    size = math.prod(shape)
    if size == wanted.size > 0:
        return sketch.add("Reshape", name, np.array(wanted.shape, "int64"))
    require(size > 0, "there are no values to take")
    indices = (np.arange(wanted.size) % size).reshape(wanted.shape).astype("int32")
    return sketch.add("Gather", sketch.add("Reshape", name, np.array([-1])), indices)
