"""Writes a motif, and draws the near misses that any motif can have."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from onnx import defs, numpy_helper

from .assembly import CLASSICAL, MICROSOFT, Assembly, Tensor, code_of

__all__ = []  # internal

T = TypeVar("T")
Shape = Sequence[int]
COMMUTATIVE = ("Add", "Mul", "Sum", "Max", "Min", "Equal")


class Builder(Assembly):
    """`g.Add(x, 1)` adds a node. `miss` is the chance of each near miss of the motif's own.

    A number among the operands takes the dtype of the first tensor, a list is of int64, and an
    array is a constant as it is. A keyword becomes an attribute or an input, as the opset wants.
    """

    def __init__(self, random: np.random.Generator, opset: int, dtype: Any, miss: float) -> None:
        super().__init__(opset)
        self.random, self.dtype, self.miss = random, np.dtype(dtype), miss
        # The chance, for each node or constant, of a near miss that the motif knows nothing of.
        self.noise = miss * self.pick(0, 0.3, 0.6)
        self.is_symbolic = self.chance(0.2)
        self._spellings: dict[int, int | str | None] = {}

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def pick(self, *options: T) -> T:
        return options[self.random.integers(len(options))]

    def between(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def rarely(self) -> bool:
        return self.chance(self.miss)

    def usually(self, usual: Any, *others: Any) -> Any:
        return self.pick(*others) if self.rarely() else usual

    def maybe(self, value: T) -> T | None:
        return value if self.chance() else None

    def sizes(self, lowest_rank: int = 1, highest_rank: int = 4) -> list[int]:
        """Often all equal, since then a mistaken axis still fits."""
        rank = self.between(lowest_rank, highest_rank)
        if self.chance(0.35):
            return [self.between(2, 4)] * rank
        return [self.pick(1, 2, 3, 4, 5) for _ in range(rank - 1)] + [self.pick(2, 3, 4, 8)][:rank]

    def axis(self, axis: int, rank: int) -> int:
        return axis % rank - (rank if self.opset >= 11 and self.chance() else 0)

    def broadcast(self, shape: Shape) -> list[int]:
        """Another shape that broadcasts with this one."""
        kept = [size if self.chance() else 1 for size in shape]
        tail = kept[self.between(0, len(kept)) :]
        return self.pick(kept, tail, tail, list(shape), [1, *kept], [2, *kept])

    def values(self, shape: Shape, dtype: Any = None, low: float = -2, high: float = 2) -> Any:
        """Floats are sixteenths or quarters, so that sums and products are exact."""
        dtype = np.dtype(dtype or self.dtype)
        if "float" in dtype.name:
            parts = 4 if dtype.itemsize < 4 else 16
            drawn = self.random.integers(int(low * parts), int(high * parts) + 1, shape) / parts
        elif dtype.kind == "b":
            drawn = self.random.integers(0, 2, shape)
        else:
            lowest = max(low, 0) if dtype.name.startswith("u") else low
            drawn = self.random.integers(int(np.ceil(lowest)), int(high) + 1, shape)
        return np.asarray(drawn).astype(dtype)

    def positive(self, shape: Shape, dtype: Any = None) -> Any:
        return self.values(shape, dtype, 0.5, 2)

    def given(self, value: Any, dtype: Any = None) -> Tensor:
        value = np.asarray(value, dtype)
        if not self.is_symbolic:
            return self.feed(value)
        for size in value.shape:
            spelling = self.usually(self.pick(size, f"size_{size}"), None)
            self._spellings.setdefault(size, spelling)
        return self.feed(value, [self._spellings[size] for size in value.shape])

    def input(self, shape: Shape, dtype: Any = None, low: float = -2, high: float = 2) -> Tensor:
        return self.given(self.values(shape, dtype, low, high))

    def data(self, shape: Shape) -> Tensor:
        """An input, or a node's result: many rewrites tell the two apart."""
        x = self.input(shape)
        return self.one("Neg", x) if x.dtype.kind in "fi" and self.chance(0.4) else x

    def constant(self, value: Any, dtype: Any = None) -> Tensor:
        value = np.asarray(value, dtype)
        if not self.chance(self.noise):
            return self.store(value)
        form = self.pick("node", "input", "default", "folded", "folded")
        if form == "input":
            return self.feed(value)
        if form == "default":
            tensor = self.store(value)
            self.declared_inputs.append(tensor.declared())
            return tensor
        if form == "node":
            result = self.one("Constant", value=numpy_helper.from_array(value))
        elif value.dtype.kind == "f":
            result = self.one("Div", self.store(value), self.store(1, value.dtype))
        else:
            result = self.one("Identity", self.store(value))
        return Tensor(result.name, value.dtype, value.shape, value)

    def near(self, number: float, like: Tensor) -> Any:
        """The number, or rarely one a little off, or with axes."""
        if not self.chance(self.miss / 2):
            return np.asarray(number, like.dtype)
        if like.is_float and self.chance(0.3):
            return np.asarray(number * self.pick(1.03125, 0.875, 2), like.dtype)
        shape = self.pick([1], [1] * like.rank, [1] * (like.rank + 1), like.shape[-1:])
        return np.full(shape, number, like.dtype)

    def __getattr__(self, kind: str) -> Callable[..., Tensor]:
        if not kind[0].isupper():
            raise AttributeError(kind)
        return partial(self.apply, kind)

    def apply(self, kind: str, *operands: Any, **keywords: Any) -> Tensor:
        return self.several(kind, 1, *operands, **keywords)[0]

    def several(self, kind: str, count: int, *operands: Any, **keywords: Any) -> list[Tensor]:
        formal = [each.name for each in defs.get_schema(kind, self.opset).inputs]
        later = [keywords.pop(name, None) for name in formal[len(operands) :]]
        tensors = self._operands([*operands, *later])
        if kind in COMMUTATIVE and self.chance(self.miss):
            tensors.reverse()
        return [self._disturbed(x) for x in self.typed(kind, tensors, count, **keywords)]

    def cast(self, x: Tensor, dtype: Any) -> Tensor:
        return self.Cast(x, to=code_of(dtype))

    def contrib(self, kind: str, *operands: Any, to: Any = None, **attributes: Any) -> list[Tensor]:
        """A node that ONNX cannot type. `to` lists its results' dtypes: by default, the model's.

        A result whose dtype is None is omitted.
        """
        dtypes, domain = to or [self.dtype], attributes.setdefault("domain", MICROSOFT)
        self.domains.setdefault(domain, 3 if domain == CLASSICAL else 1)
        node = self.append(kind, self._operands(operands), len(dtypes), **attributes)
        results = []
        for position, dtype in enumerate(dtypes):
            if dtype is None:
                node.output[position] = ""
            else:
                results.append(Tensor(node.output[position], np.dtype(dtype), has_rank=False))
        return results

    def _operands(self, operands: Sequence[Any]) -> list[Tensor | None]:
        dtypes = [x.dtype for x in operands if isinstance(x, Tensor) and x.dtype.kind != "b"]

        def convert(operand: Any) -> Tensor | None:
            if operand is None or isinstance(operand, Tensor):
                return operand
            if isinstance(operand, np.ndarray | np.generic):
                return self.constant(operand)
            is_list = isinstance(operand, list | tuple)
            return self.constant(operand, np.int64 if is_list else [*dtypes, self.dtype][0])

        return [convert(each) for each in operands]

    def _disturbed(self, x: Tensor) -> Tensor:
        if not x.has_rank or not self.chance(self.noise):
            return x
        form = self.pick("output", "output", "reader", "branch", "between")
        if form == "between":
            return self.unchanged(x)
        if form == "output":
            self.outputs.append(x)
        elif form == "reader":
            self.outputs.append(self.one(self.pick("Identity", "Shape", "Transpose"), x))
        else:
            start, result = len(self.nodes), self.one("Identity", x)
            branch = self.taken_since(start), [result]
            self.outputs += self.choose_between(self.feed(np.array(True)), branch, branch)
        return x

    def unchanged(self, x: Tensor) -> Tensor:
        """Through a node that does nothing."""
        forms = [
            lambda: self.one("Identity", x),
            lambda: self.one("Cast", x, to=code_of(x.dtype)),
            lambda: self.one("Reshape", x, self.store([0] * x.rank, np.int64)),
            lambda: self.one("Transpose", self.one("Transpose", x)),
        ]
        if x.dtype.kind == "f":
            forms += [
                lambda: self.one("Dropout", x),
                lambda: self.one(self.pick("Mul", "Div"), x, self.store(1, x.dtype)),
                lambda: self.one(self.pick("Add", "Sub"), x, self.store(0, x.dtype)),
            ]
        return self.pick(*forms)()
