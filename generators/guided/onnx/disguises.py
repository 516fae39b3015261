"""Changes to how a model gets its operands. All values stay, and so do known results."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import helper

from ....graph.errors import require
from ...picking import pick
from . import roles
from .sketch import CONSTANT, DEFAULT, INITIALISER, INPUT, Leaf, Sketch, code_of
from .values import DTYPES, is_float
from .variations import Variation, one_of

__all__ = []  # internal

# Which inputs become constants: none, those that steer an operator, all but the first, any, all.
PLACINGS = ("given", "parameters", "weights", "some", "all")
ODD_NAMES = ("{}", "input.{}", "onnx::Add_{}", "/layer/{}", "main{}", "x {}", "lv{}")
LONGEST_MEASURED = 64


def place_leaves(sketch: Sketch, placing: str, random: np.random.Generator) -> None:
    inputs = [name for name, leaf in sketch.leaves.items() if leaf.place == INPUT]
    steering = roles.pinned(sketch)
    first = next((name for name in inputs if name not in steering), None)
    moved = {
        "given": [],
        "parameters": [name for name in inputs if name in steering and name != inputs[0]],
        "weights": [name for name in inputs if name != (first or inputs[0])],
        "some": [name for name in inputs if random.random() < 0.5],
        "all": inputs,
    }[placing]
    # Before opset 9 a Constant holds only floats.
    place = pick([INITIALISER] * 6 + [DEFAULT] + [CONSTANT] * 3 * (sketch.opset >= 9), random)
    measured = {node.input[0] for node in sketch.nodes if node.op_type == "Shape"}
    for name in moved:
        if name not in sketch.outputs and not (name in measured and sketch.leaves[name].symbols):
            sketch.leaves[name] = Leaf(sketch.leaves[name].value, place)


def open_sizes(sketch: Sketch, random: np.random.Generator) -> None:
    """Equal sizes get one symbol, since they are mostly tied."""
    require(sketch.is_flat, "its subgraphs declare their sizes")
    steering = roles.pinned(sketch) if len(sketch.leaves) > 1 else ()
    inputs = {k: v for k, v in sketch.leaves.items() if v.place == INPUT and k not in steering}
    sizes = [size for leaf in inputs.values() for size in leaf.value.shape if size > 1]
    chosen = {one_of(sizes, random) for _ in range(pick([1, 1, 4], random))}
    is_named = random.random() < 0.85
    for name, leaf in inputs.items():
        axes = enumerate(leaf.value.shape)
        symbols = {at: f"n{size}" if is_named else "" for at, size in axes if size in chosen}
        sketch.leaves[name] = replace(leaf, symbols={**symbols, **leaf.symbols})


def odd_names(sketch: Sketch, random: np.random.Generator) -> None:
    require(sketch.is_flat, "its subgraphs use its names")
    names, pattern = [*sketch.leaves, *sketch.outputs], pick(ODD_NAMES, random)
    sketch.rename({name: pattern.format(number) for number, name in enumerate(names)})


def short_constant(sketch: Sketch, random: np.random.Generator) -> None:
    """A Constant can also hold a number or a list."""
    require(sketch.opset >= 12, "a Constant holds only tensors")
    fitting = [
        name
        for name, leaf in sketch.leaves.items()
        if leaf.value.dtype in ("int64", "float32") and leaf.value.ndim < 2 and leaf.value.size
    ]
    value = sketch.leaves.pop(name := one_of(fitting, random)).value
    key = f"value_{'int' if value.dtype == 'int64' else 'float'}{'s' * value.ndim}"
    attributes: dict[str, Any] = {key: value.tolist()}
    sketch.nodes.insert(0, helper.make_node("Constant", [], [name], **attributes))


class _Detour:
    """Nodes that compute a leaf's value from other leaves, and take its name."""

    def __init__(self, sketch: Sketch, name: str, random: np.random.Generator) -> None:
        require(sketch.is_flat and sketch.opset >= 11, "the detours need a newer opset")
        self._sketch, self._name, self.random = sketch, name, random
        self._start, self._leaf = len(sketch.nodes), sketch.leaves[name]
        self.add: Callable[..., str] = sketch.add

    def source(self, value: np.ndarray) -> str:
        return self._sketch.leaf(np.array(value, order="C"), self._leaf.place)

    def along(self, op: str, operand: str, axes: list[int]) -> str:
        if self._sketch.opset < 13:
            return self.add(op, operand, axes=axes)
        return self.add(op, operand, np.array(axes))

    def measured(self, sizes: list[int], **attributes: int) -> str:
        """The shape of a new input."""
        require(np.prod(sizes) <= 4000, "the measured input would be too large")
        name = self._sketch.leaf(np.zeros(sizes, "float32"), INPUT)
        if self.random.random() < 0.6:
            symbols = {at: f"n{size}" for at, size in enumerate(sizes) if size > 1}
            self._sketch.leaves[name] = replace(self._sketch.leaves[name], symbols=symbols)
        return self.add("Shape", name, **attributes)

    def finish(self) -> None:
        nodes = self._sketch.nodes
        nodes[-1].output[0] = self._name
        del self._sketch.leaves[self._name]
        nodes[:] = nodes[self._start :] + nodes[: self._start]


def computed_operand(sketch: Sketch, random: np.random.Generator) -> None:
    """Puts an operator before a leaf, with which the next may fuse or trade places."""
    names = [name for name, leaf in sketch.leaves.items() if leaf.value.dtype.name in DTYPES]
    name = one_of([*names, *roles.data_leaves(sketch)[:1] * 3], random)
    value, d = sketch.leaves[name].value, _Detour(sketch, name, random)
    dtype, rank = value.dtype, value.ndim
    axis = int(random.integers(rank)) if rank else 0
    kinds = ["Reshape", "Squeeze", "Identity", "Cast", "sequence", "Optional", "Where", "Expand"]
    kinds += ["Transpose"] * 4 * (rank > 1) + ["Concat", "Slice", "Gather"] * (rank > 0)
    kinds += ["Neg", "neutral", "neutral", "Dropout"] * is_float(dtype)
    require(value.size, "it is empty")
    match pick(kinds, random):
        case "Transpose":
            order = random.permutation(rank)
            d.add("Transpose", d.source(value.transpose(np.argsort(order))), perm=order.tolist())
        case "Reshape":
            d.add("Reshape", d.source(value.reshape(-1)), np.array(value.shape, "int64"))
        case "Squeeze" if 1 in value.shape:
            axis = value.shape.index(1)
            d.along("Unsqueeze", d.source(value.squeeze(axis)), [axis])
        case "Squeeze":
            d.along("Squeeze", d.source(np.expand_dims(value, axis)), [axis])
        case "Cast":
            other = value.astype(pick(DTYPES, random))
            is_exact = np.array_equal(other.astype(float), value.astype(float))
            d.add("Cast", d.source(other if is_exact else value), to=code_of(dtype))
        case "Concat":
            parts = np.array_split(value, min(2, value.shape[axis]), axis)
            d.add("Concat", *map(d.source, parts), axis=axis)
        case "Slice":
            bounds = (np.array([each]) for each in (value.shape[axis], 2**63 - 1, axis))
            d.add("Slice", d.source(np.concatenate([value, value], axis)), *bounds)
        case "Gather":
            order = random.permutation(value.shape[axis])
            d.add("Gather", d.source(value.take(np.argsort(order), axis)), order, axis=axis)
        case "sequence":
            both = d.add("SequenceConstruct", d.source(np.zeros_like(value)), d.source(value))
            d.add("SequenceAt", both, np.array(pick([1, -1], random)))
        case "Optional":
            d.add("OptionalGetElement", d.add("Optional", d.source(value)))
        case "Where":
            d.add("Where", np.array(True), d.source(value), np.zeros((), dtype))
        case "Expand":
            d.add("Expand", d.source(value), np.array(pick([value.shape, [1] * rank], random), int))
        case "Neg":
            d.add("Neg", d.source(-value))
        case "neutral":
            op, unit = pick([("Mul", 1), ("Div", 1), ("Sub", 0), ("Add", -0.0)], random)
            d.add(op, d.source(value), _folded(d, np.full([1] * min(rank, axis), unit, dtype)))
        case op:
            d.add(op, d.source(value))
    d.finish()


def _folded(detour: _Detour, unit: np.ndarray) -> str | np.ndarray:
    op = pick(["Mul", "Div", "", ""], detour.random)
    return detour.add(op, unit, np.ones_like(unit)) if op else unit


def measured_operand(sketch: Sketch, random: np.random.Generator) -> None:
    """Computes sizes, axes or counts from the shapes of other tensors, as exporters do."""
    fitting = [
        name
        for name, leaf in sketch.leaves.items()
        if leaf.value.dtype == "int64" and leaf.value.ndim < 2 and 0 < leaf.value.size <= 6
    ]
    value = sketch.leaves[name := one_of(fitting, random)].value
    d, items = _Detour(sketch, name, random), value.reshape(-1).tolist()
    require(any(abs(each) <= LONGEST_MEASURED for each in items), "its values are no sizes")
    if not value.ndim:
        _measured_number(d, items[0])
    elif min(items) > 0 and max(items) <= LONGEST_MEASURED and random.random() < 0.6:
        _measured_list(d, items, sketch.opset)
    else:
        parts = [
            d.along("Unsqueeze", _measured_number(d, each), [0])
            if abs(each) <= LONGEST_MEASURED and (random.random() < 0.6 or len(items) == 1)
            else np.array([each])
            for each in items
        ]
        d.add("Concat", *parts, axis=0)
    d.finish()


def _measured_list(d: _Detour, sizes: list[int], opset: int) -> None:
    kind = pick(["Shape", "Slice", "Gather", "Cast", "Reshape", "Where", "range"], d.random)
    if kind in ("Slice", "Gather", "range"):
        if kind == "Gather":
            d.add("Gather", d.measured([2, *sizes]), np.arange(len(sizes)) + 1)
        elif kind == "range" and opset >= 15:
            d.measured([2, *sizes], start=pick([1, -len(sizes)], d.random))
        else:
            d.add("Slice", d.measured([2, *sizes]), np.array([1]), np.array([len(sizes) + 1]))
        return
    shape = d.measured(sizes)
    if kind == "Cast":
        d.add("Cast", shape, to=code_of("int64"))
    elif kind == "Reshape":
        d.add("Reshape", shape, np.array([-1]))
    elif kind == "Where":
        is_open = d.add("Equal", shape, np.full(len(sizes), -1))
        d.add("Where", is_open, np.ones(len(sizes), "int64"), shape)


def _measured_number(d: _Detour, number: int) -> str:
    def size(of: int) -> str:
        if d.random.random() < 0.2:
            return d.along("Squeeze", d.measured([of]), [0])
        return d.add("Gather", d.measured([2, of]), np.array(pick([1, -1], d.random)))

    kind = pick(["plain", "plain", "Add", "Mul", "Div", "Cast", "Sub"], d.random)
    if number < 0 and kind == "plain":
        return d.add("Neg", size(-number))
    if kind == "Sub":
        return d.add("Sub", size(3), np.array(3 - number))
    if number < 1 or kind == "Add":
        return d.add("Add", size(2), np.array(number - 2))
    if kind == "Mul":
        factor = 1 if number % 2 else 2
        return d.add("Mul", size(number // factor), np.array(factor))
    if kind == "Div":
        return d.add("Div", size(2 * number + 1), np.array(2))
    return d.add("Cast", size(number), to=code_of("int64")) if kind == "Cast" else size(number)


DISGUISES: dict[str, Variation] = {
    "computed": computed_operand,
    "measured": measured_operand,
    "symbols": open_sizes,
    "names": odd_names,
    "constant": short_constant,
}
