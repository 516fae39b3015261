"""Single operators, drawn from the whole table, at the edges where compilers tend to fail."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..graph import draws
from ..graph.builder import GraphBuilder, Value
from ..graph.errors import InputError, InvalidGraphError, describe_unknown
from ..graph.model import Case
from ..graph.operators import OPERATORS, Operator, operators_for
from ..graph.operators.sampling import Sampler
from ..graph.tensors import FLOATS, Leaf, TensorType
from .operator_pool import OperatorPool
from .protocol import Conditions, Generator

KINDS = ("plain", "empty", "nan", "vector")
ATTEMPTS = 200


def add_sample(
    builder: GraphBuilder,
    operator: Operator,
    random: np.random.Generator,
    kind: str = "plain",
    dtypes: Sequence[str] | None = None,
) -> tuple[Value, ...] | None:
    """Adds one node on new inputs. Returns `None` if the operator has no instance of this kind."""
    sampler = Sampler(random)
    ranks = [rank for rank in operator.ranks if (rank <= 1 if kind == "vector" else rank <= 5)]
    wanted = FLOATS if kind == "nan" else dtypes or operator.dtypes
    allowed = [dtype for dtype in operator.dtypes if dtype in wanted]
    for _ in range(ATTEMPTS if ranks and allowed else 0):
        shape = list(sampler.shape(sampler.choice(ranks[:4])))
        if kind == "empty":
            if not shape:
                continue
            shape[sampler.axis(len(shape))] = 0
        first = TensorType(tuple(shape), sampler.choice(allowed))
        proposal = operator.sample(sampler, first)
        leaves = [Leaf(first), *proposal.operands]
        try:
            operator.result_types([leaf.type for leaf in leaves], operator.complete(proposal.attrs))
        except InvalidGraphError:
            continue
        if kind == "nan":
            position = sampler.choice([at for at, leaf in enumerate(leaves) if _is_open(leaf)])
            leaves[position] = _with_nan(leaves[position], sampler)
        operands = [builder.leaf(leaf, constant=False) for leaf in leaves]
        return builder.apply_all(operator.name, *operands, **proposal.attrs)
    return None


def _is_open(leaf: Leaf) -> bool:
    is_drawn = leaf.draw is None and leaf.values is None
    return is_drawn and leaf.type.dtype in FLOATS and leaf.type.size > 0


def _with_nan(leaf: Leaf, sampler: Sampler) -> Leaf:
    values = draws.draw(leaf.type.shape, leaf.type.dtype, 0.1, 0.9, sampler.integer(0, 2**31))
    values.flat[sampler.integer(0, values.size - 1)] = np.nan
    return replace(leaf, values=values)


class SweepGenerator(Generator):
    """Visits every pair of operator and kind in turn, with new shapes and attributes each time."""

    def __init__(self, *, model: str = "all", ops: OperatorPool | None = None) -> None:
        if model not in ("all", *KINDS):
            raise InputError(describe_unknown("sweep model", model, ("all", *KINDS)))
        self.model = model
        self._pool, self._position = ops, 0
        self.prepare(Conditions())

    def prepare(self, conditions: Conditions) -> None:
        kinds = KINDS if self.model == "all" else (self.model,)
        names = operators_for(conditions.frontend)
        names = names if self._pool is None else [name for name in OPERATORS if name in self._pool]
        self._pairs = [(name, kind) for kind in kinds for name in names]

    def next_case(self, random: np.random.Generator) -> Case:
        for _ in self._pairs:
            name, kind = self._pairs[self._position % len(self._pairs)]
            self._position += 1
            builder = GraphBuilder()
            if add_sample(builder, OPERATORS[name], random, kind):
                seed = int(random.integers(2**31))
                return Case(builder.build(), seed, origin=f"sweep {name} {kind}")
        raise InvalidGraphError(f"no operator in ops has an instance of kind {self.model}")

    def save_state(self) -> dict[str, Any]:
        return {"position": self._position}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        self._position = state["position"]
