"""Pieces of Python source. Nothing reaches a script except through `literal` or `Calls`."""

import base64
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from ...graph.contents import Content
from ...graph.model import Graph, Node
from ...graph.nesting import paths
from ...graph.operators import OPERATORS
from ...graph.operators.attributes import REQUIRED, Attributes
from ...graph.tensors import Leaf, TensorType

__all__ = []  # internal

MAXIMUM_LISTED = 256
MAXIMUM_LISTED_DRAW = 32


class UnsupportedError(Exception):
    """The IR has no way to say this."""


class Code(str):
    """Text that is source already. Any other string becomes a string literal."""


def literal(value: Any) -> Code:
    if isinstance(value, Code):
        return value
    if isinstance(value, np.generic):
        return literal(value.item())
    if isinstance(value, Mapping):
        return Code("{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}")
    if isinstance(value, list | tuple | range):
        return Code(f"[{', '.join(map(literal, value))}]")
    if isinstance(value, float) and not math.isfinite(value):
        return Code(f"float('{value}')")
    if value is None or isinstance(value, str | int | float):
        return Code(ascii(value))
    raise TypeError(f"no literal for {type(value)}")


def array_source(values: np.ndarray) -> Code:
    shape, dtype = list(values.shape), values.dtype.name
    if values.size > MAXIMUM_LISTED:
        packed = base64.b64encode(values.tobytes()).decode()
        return Code(f"np.frombuffer(b64decode('{packed}'), {dtype!r}).reshape({shape}).copy()")
    # NumPy prints the shortest digits that give the same float16 or float32 back.
    items = [float(str(item)) if "float" in dtype else item for item in values.ravel()]
    return Code(f"np.array({literal(items)}, {dtype!r}).reshape({shape})")


def content_source(content: Content) -> Code:
    if content.is_inline:
        return Code(f"b64decode('{base64.b64encode(content.read()).decode()}')")
    return Code(f"stored({literal(content.digest)})")


def leaf_source(leaf: Leaf, values: np.ndarray) -> Code:
    if leaf.draw is None or leaf.values is not None or values.size <= MAXIMUM_LISTED_DRAW:
        return array_source(values)
    source = f"draw({_arguments([leaf.type.shape, leaf.type.dtype, *astuple(leaf.draw)])})"
    for change in leaf.edits:
        source = f"edit({source}, {_arguments(astuple(change))})"
    return Code(source)


def _arguments(values: Sequence[Any], keywords: Attributes | None = None) -> str:
    named = [f"{name}={literal(value)}" for name, value in (keywords or {}).items()]
    return ", ".join([*map(literal, values), *named])


@dataclass
class Calls:
    """Writes calls to one IR's functions, and notes each function and keyword that it relies on."""

    prefix: str
    needs: set[str] = field(default_factory=set)

    def __call__(self, function: str, /, *values: Any, **keywords: Any) -> Code:
        self.needs.update([function, *(f"{function}({name})" for name in keywords)])
        return Code(f"{self.prefix}.{function}({_arguments(values, keywords)})")


@dataclass(frozen=True)
class Site:
    """A node as an emitter sees it. `changed` holds the attributes that are not the defaults."""

    op: str
    operands: tuple[Code, ...]
    types: tuple[TensorType, ...]
    results: tuple[TensorType, ...]
    attributes: Attributes
    changed: Attributes
    call: Calls

    @property
    def x(self) -> Code:
        return self.operands[0]

    def changed_except(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.changed.items() if name not in names}

    def direct(self, function: str | None = None, /, **keywords: Any) -> Code:
        """The call that most operators need: operands in order, attributes by keyword."""
        return self.call(function or self.op, *self.operands, **{**self.changed, **keywords})


Rule = Callable[[Site], str]


def site_of(graph: Graph, node: Node, names: Mapping[str, Code], call: Calls) -> Site:
    types = [graph.types[name] for name in node.inputs]
    declared = OPERATORS[node.op].attributes
    changed = {
        name: value
        for name, value in node.attributes.items()
        if declared[name].default is REQUIRED
        or value != declared[name].kind(declared[name].default)
    }
    operands = tuple(names[name] for name in node.inputs)
    results = node.result_types(types)
    return Site(node.op, operands, tuple(types), results, node.attributes, changed, call)


def bind_results(
    node: Node, position: int, expression: str, names: dict[str, Code], bind: str, *, is_tuple: bool
) -> list[str]:
    """A node's statements, with `bind` around each expression. Adds its results to `names`."""
    variable = f"v{position}"
    lines = [f"{variable} = {bind.format(expression)}"]
    if not is_tuple:
        names[node.outputs[0]] = Code(variable)
        return lines
    nesting = node.attributes.get("nesting", ())
    count = len(node.inputs if nesting else node.outputs)
    for at, (name, path) in enumerate(zip(node.outputs, paths(count, nesting), strict=False)):
        names[name] = Code(f"{variable}_{at}")
        lines.append(f"{names[name]} = {item_of(variable, path, bind)}")
    return lines


def item_of(variable: str, path: Sequence[int], bind: str) -> str:
    """An item of nested tuples, with `bind` around each step."""
    for index in path:
        variable = bind.format(f"{variable}[{index}]")
    return variable
