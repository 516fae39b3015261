"""Turns a function that writes nodes into one that draws whole models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .....frontends.onnx.models.layout import Specimen
from .assembly import REFUSALS, Tensor
from .builder import Builder

__all__ = []  # internal

Body = Callable[[Builder], Tensor | Sequence[Tensor]]
SINGLE, HALVES = ("float32",), ("float32", "float16")
FLOATS = ("float32", "float32", "float16", "float64")
NUMBERS = (*FLOATS, "int32", "int64")
ANY = (*NUMBERS, "uint8", "int8", "bool")
NEWEST_OPSET, ATTEMPTS = 23, 50


@dataclass(frozen=True)
class Motif:
    """The first of `dtypes` is the usual one. One that `is_exact` gets no node added to it."""

    body: Body
    dtypes: Sequence[str] = FLOATS
    since: int = 11
    until: int = NEWEST_OPSET
    needs_runtime: bool = False
    is_exact: bool = False

    @property
    def name(self) -> str:
        return "runtime " * self.needs_runtime + self.body.__name__.replace("_", " ")

    def __call__(self, random: np.random.Generator) -> Specimen:
        # A near miss may break a rule of the specification, which ONNX's inference then names.
        for _ in range(ATTEMPTS - 1):
            try:
                return self.attempt(random)
            except REFUSALS:
                continue
        return self.attempt(random)

    def attempt(self, random: np.random.Generator) -> Specimen:
        opset = int(random.integers(self.since, self.until + 1))
        dtype = self.dtypes[int(random.integers(len(self.dtypes))) if random.random() < 0.5 else 0]
        g = Builder(random, opset, dtype, miss=(0, 0.1, 0.2, 0.3)[random.integers(4)])
        if self.is_exact:
            g.noise = 0
        results = self.body(g)
        for x in [results] if isinstance(results, Tensor) else results:
            # Some rewrites leave a graph's outputs alone, and others mishandle them.
            is_followed = not self.is_exact and x.dtype.kind == "f" and g.chance()
            g.outputs.append(g.one("Neg", x) if is_followed else x)
        if not self.is_exact and g.chance(0.06) and all(x.has_rank for x in g.outputs):
            branch = g.taken_since(0), list(dict.fromkeys(g.outputs))
            condition = g.pick(g.feed, g.store)(np.array(g.chance()))
            g.outputs = g.choose_between(condition, branch, branch)
        return g.specimen(has_sizes=not g.is_symbolic)


def motif(
    dtypes: Sequence[str] = FLOATS, since: int = 11, until: int = NEWEST_OPSET
) -> Callable[[Body], Motif]:
    return partial(Motif, dtypes=dtypes, since=since, until=until)


def operator(dtypes: Sequence[str] = SINGLE, *, is_shared: bool = False) -> Callable[[Body], Motif]:
    """One beyond the standard. If TVM's importer takes it too, it comes with its right values."""
    return partial(Motif, dtypes=dtypes, since=21, needs_runtime=not is_shared, is_exact=True)
