"""What a recipe draws with, and the model that it fills."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from onnx import helper

from .....graph.errors import require
from ....picking import pick
from .. import roles
from ..attributes import choices_for
from ..sketch import INPUT, Shape, Sketch, code_of
from ..values import draw_dtype, draw_shape, draw_values

__all__ = []  # internal

_Option = TypeVar("_Option")
OPSET = 21  # at which recipes are written, unless the operator came later or ended earlier
ENDED = {"Upsample": 9, "Scatter": 10}
CONTRIB = "com.microsoft"


class Bench:
    """`wanted` is the type that the first operand should have, if any."""

    def __init__(
        self, op: str, random: np.random.Generator, wanted: tuple[Shape, np.dtype] | None = None
    ) -> None:
        self.op, self.random, self._wanted = op, random, wanted
        later = (opset for opset in range(OPSET, OPSET + 10) if roles.schema_at(op, opset))
        self.sketch = Sketch({"": ENDED.get(op) or next(later, OPSET)})
        self._schema = roles.schema_at(op, self.sketch.opset)
        formals = self._schema.inputs if self._schema else ()
        dtypes = roles.admitted(formals[op == "Where"]) if formals else []
        if op in roles.INEXACT_ON_INTEGERS:
            dtypes = [each for each in dtypes if "float" in each]
        is_plain = not dtypes or ("float32" in dtypes and self.coin(0.6))
        self.dtype = np.dtype("float32") if is_plain else draw_dtype(random, dtypes)
        if wanted and wanted[1].name in dtypes:
            self.dtype = wanted[1]

    def coin(self, chance: float = 0.5) -> bool:
        return self.random.random() < chance

    def integer(self, low: int, high: int) -> int:
        """Both included."""
        require(low <= high, "the operand is too small")
        return int(self.random.integers(low, high + 1))

    def integers(self, count: int, low: int, high: int) -> list[int]:
        return [self.integer(low, high) for _ in range(count)]

    def pick(self, options: Sequence[_Option]) -> _Option:
        return pick(options, self.random)

    def maybe(self, value: _Option, chance: float = 0.5) -> _Option | None:
        return value if self.coin(chance) else None

    def signed(self, index: int, size: int) -> int:
        return index - size if self.coin(0.35) else index

    def axis(self, rank: int) -> int:
        return self.signed(self.integer(0, rank - 1), rank)

    def axes(self, rank: int, least: int = 1) -> list[int]:
        chosen = self.random.permutation(rank)[: self.integer(least, rank)]
        return [self.signed(int(each), rank) for each in chosen]

    def shape(self, least: int = 0, most: int = 5) -> Shape:
        """For the first operand, with a rank within these."""
        if self._wanted and least <= len(self._wanted[0]) <= most:
            return self._wanted[0]
        rank = min(self.integer(least, most), self.integer(min(least + 2, most), most))
        return draw_shape(self.random, rank, empty=0.06 * (self.op in roles.TAKING_EMPTY))

    def broadcast_to(self, shape: Sequence[int]) -> Shape:
        if self.coin(0.3):
            return tuple(shape)
        return tuple(
            1 if self.coin(0.35) else size for size in shape[self.integer(0, len(shape)) :]
        )

    def values(
        self, shape: Sequence[int], bounds: tuple[float, float] | None = None, dtype: Any = None
    ) -> np.ndarray:
        require(np.prod(shape) <= 8000, "the operand is too large")
        return draw_values(self.random, shape, dtype or self.dtype, bounds)

    def first(self, least: int = 0, most: int = 5) -> np.ndarray:
        return self.values(self.shape(least, most))

    def node(self, *operands: Any, op: str = "", results: int = 1, **attributes: Any) -> list[str]:
        """An operand is a name, an array, int64 values, or `None` if absent.

        The attributes that are not named here, not even as `None`, may be drawn.
        """
        op, sketch, given = op or self.op, self.sketch, list(operands)
        while given and given[-1] is None:
            given.pop()
        if schema := roles.schema_at(op, sketch.opset, attributes.get("domain", "")):
            rank = given[0].ndim if given and isinstance(given[0], np.ndarray) else None
            for name, formal in sorted(schema.attributes.items()):
                choices = name not in attributes and choices_for(schema, name, rank)
                if choices and (formal.required or self.coin(0.7 if name == "axis" else 0.4)):
                    attributes[name] = self.pick(choices)
        inputs = [self._name(each) for each in given]
        node = sketch.make_node(op, *inputs, results=results, **attributes)
        sketch.nodes.append(node)
        sketch.outputs = [name for name in sketch.outputs if name not in inputs] + [*node.output]
        return list(node.output)

    def _name(self, operand: Any) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        is_array = isinstance(operand, np.ndarray | np.generic)
        return self.sketch.leaf(operand if is_array else np.array(operand, "int64"), INPUT)

    def contrib(self, result: np.ndarray, *operands: Any, **attributes: Any) -> list[str]:
        """Only ONNX Runtime defines the operator, so the recipe has to give the first result."""
        self.sketch.opsets[CONTRIB] = 1
        names = self.node(*operands, domain=CONTRIB, **attributes)
        self.sketch.outputs = names[:1]
        self.expect(result)
        return names

    def expect(self, result: np.ndarray) -> None:
        name = self.sketch.outputs[0]
        self.sketch.known[name] = result
        self.sketch.declared[name] = helper.make_tensor_type_proto(code_of(result), result.shape)


Recipe = Callable[[Bench], object]
