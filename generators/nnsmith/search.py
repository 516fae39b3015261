"""Runs NNSmith's graph search so that a seed alone decides the result.

This is the one module that imports `nnsmith` and Z3.
"""

import gc
import importlib.resources
import random
import runpy
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import z3
from nnsmith.abstract.arith import nnsmith_ge, nnsmith_le
from nnsmith.abstract.dtype import DTYPE_GEN_COMPLEX
from nnsmith.abstract.op import FULL_OPERATOR_SETS, AbsOpBase, Placeholder
from nnsmith.error import ConstraintError, InternalError
from nnsmith.gir import GraphIR
from nnsmith.graph_gen import BaseGen, ConcolicGen, SymbolicGen, set_z3_state

from ...graph.errors import InputError, InvalidGraphError
from ...graph.operators import OPERATORS
from .convert import CONVERSIONS

# Z3's count of its own steps stands in for NNSmith's timeout, which no two runs meet alike.
_STEPS_PER_CHECK = 300_000
_ATTEMPTS_PER_NODE = 100
# Z3 does not count steps everywhere. The clock may discard a graph, but never shapes one.
_DISCARD_SECONDS = 30
_UNBOUNDED_FIRST_SIZE = 64

_POSITIVE_BINS = [(2**power, 2 ** (power + 1) - 1) for power in range(6)]
_SIZE_BINS = [*_POSITIVE_BINS, (64, None)]
_BINS_BY_ATTRIBUTE = {
    **dict.fromkeys(("kernel_size", "kernel_h_size", "kernel_w_size", "stride"), _SIZE_BINS),
    **dict.fromkeys(("dilation", "dilation_h", "dilation_w", "out_channels", "ofeat"), _SIZE_BINS),
    **dict.fromkeys(("target_shape", "size", "expand_n"), _SIZE_BINS),
    "padding": [(0, 0), *_SIZE_BINS],
    "padding_list": [(0, 0), *_SIZE_BINS, *((-high, -low) for low, high in _POSITIVE_BINS)],
}


@dataclass(frozen=True)
class Search:
    """`weights` is keyed by the names of NNSmith's operator classes."""

    method: str
    weights: Mapping[str, float]
    nodes: int
    max_size: int | None
    dtypes: Sequence[str]
    binning: bool

    def __post_init__(self) -> None:
        classes = [_operator_class(name) for name in self.weights]
        used = {
            dtype.name for op in classes for row in op.in_dtypes + op.out_dtypes for dtype in row
        }
        if used.isdisjoint(self.dtypes):
            raise InputError(
                f"NNSmith's operators for this ops take only {', '.join(sorted(used))}; "
                "add other operators, or change generator.dtypes"
            )

    def run(self, seed: int) -> GraphIR:
        start = time.monotonic()
        with _isolated(seed):
            try:
                search = _METHODS[self.method](self)
                search.abstract_gen(self.nodes, max_gen_millisec=3000 * _DISCARD_SECONDS)
                if not search.num_op():
                    raise InvalidGraphError("NNSmith fitted no operator to its first tensor")
                graph = search.make_concrete()
            except (ConstraintError, InternalError, z3.Z3Exception) as error:
                raise InvalidGraphError(f"NNSmith failed: {error}") from None
        if time.monotonic() - start >= _DISCARD_SECONDS:
            raise InvalidGraphError(f"NNSmith took over {_DISCARD_SECONDS} s for one graph")
        return graph


@contextmanager
def _isolated(seed: int) -> Iterator[None]:
    """Seeds the global state that NNSmith draws on, and cuts it off from earlier graphs."""
    state, collecting = random.getstate(), gc.isenabled()
    random.seed(seed)
    set_z3_state(seed)
    z3.set_param("rlimit", _STEPS_PER_CHECK, "timeout", 1000 * _DISCARD_SECONDS)
    # The solver that this turns off switches tactics by the clock.
    z3.set_param("combined_solver.ignore_solver1", True)
    # Z3 would swallow an interrupt, and answer "unknown".
    z3.set_param("ctrl_c", False)
    # Z3's answers depend on how its terms are numbered, and so on every term that was made or
    # freed in the context. NNSmith can only use the default context, which has no public reset.
    z3.z3._main_ctx = None
    gc.disable()
    try:
        yield
    finally:
        random.setstate(state)
        if collecting:
            gc.enable()


@cache
def _operator_class(name: str) -> type[AbsOpBase]:
    """The class of that name, less the dtypes that TVM lacks for it, as NNSmith does too."""
    if "torch" not in FULL_OPERATOR_SETS:
        # Linear, Flatten and MatMul need no PyTorch, but importing their package would.
        runpy.run_path(str(importlib.resources.files("nnsmith") / "materialize/torch/dialect.py"))
    classes = FULL_OPERATOR_SETS["core"] + FULL_OPERATOR_SETS["torch"]
    original = next(op for op in classes if op.__name__ == name)
    supported = OPERATORS[CONVERSIONS[name].op].dtypes
    lacking = {row[0] for row in original.in_dtypes if row[0].name not in supported}
    lacking.update(DTYPE_GEN_COMPLEX)
    narrowed = {
        side: [row for row in getattr(original, side) if lacking.isdisjoint(row)]
        for side in ("in_dtypes", "out_dtypes")
    }
    return type(name, (original,), narrowed)


class _Steered(BaseGen):
    def __init__(self, search: Search, **options: Any) -> None:
        self.search = search
        self._attempts = 0
        super().__init__(
            [_operator_class(name) for name in search.weights],
            concr_ph_dim_rng=(1, search.max_size or _UNBOUNDED_FIRST_SIZE),
            dtype_choices=search.dtypes,
            **options,
        )

    def pick_next_op_type(self) -> type[AbsOpBase]:
        self._attempts += 1
        return random.choices(self.op_candidates, list(self.search.weights.values()))[0]

    def extra_exit_check(self, max_node_size: int) -> bool:
        return self._attempts >= _ATTEMPTS_PER_NODE * max_node_size


class _Concolic(_Steered, ConcolicGen):
    pass


class _Symbolic(_Steered, SymbolicGen):
    def make_symbolic_placeholder(self, rank: int, dtype: Any = None) -> Placeholder:
        placeholder = super().make_symbolic_placeholder(rank, dtype)
        if self.search.max_size is not None:
            for size in placeholder.ttype.shape:
                self.solver.add(nnsmith_ge(size, 1), nnsmith_le(size, self.search.max_size))
        return placeholder

    def make_concrete(self) -> GraphIR:
        if self.search.binning:
            wishes = list(self._bin_constraints())
            random.shuffle(wishes)
            while wishes and self.check_sat(*wishes) != z3.sat:
                del wishes[len(wishes) // 2 :]
        return super().make_concrete()

    def _bin_constraints(self) -> Iterator[Any]:
        for instruction in self.ir.insts:
            op = instruction.iexpr.op
            if not instruction.iexpr.args:
                yield from _within_bins(self.ir.vars[instruction.retval()].shape, _SIZE_BINS)
            for name, bins in _BINS_BY_ATTRIBUTE.items():
                value = getattr(op, name, ())
                yield from _within_bins(value if isinstance(value, Sequence) else [value], bins)


def _within_bins(sizes: Sequence[Any], bins: Sequence[tuple[int, int | None]]) -> Iterator[Any]:
    for size in filter(z3.is_expr, sizes):
        low, high = random.choice(bins)
        if high is None:
            yield size >= low
        else:
            low, high = sorted(random.randint(low, high) for _ in range(2))
            yield z3.And(size >= low, size <= high)


_METHODS = {
    "symbolic": _Symbolic,
    "symbolic-cinit": lambda search: _Symbolic(search, symbolic_init=False),
    "concolic": _Concolic,
}
