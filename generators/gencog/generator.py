"""Grows a graph one operator at a time, preferring operators that still yield new instances."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...graph.builder import GraphBuilder, Value
from ...graph.model import Case, Node
from ...graph.tensors import TensorType
from ..operator_pool import OperatorPool
from ..options import check_choice, check_count, check_probability
from ..picking import pick, pick_weighted
from ..protocol import Generator
from .instances import BINARY, Instances
from .operands import Operands
from .rule import Solution
from .rules import make_rules, sample_input

_REJECTION_BY_MODEL = {"directed": 0.9, "uniform": 0.0}
_HISTORY = 16
_SCORE_SCALE = 0.2
_ATTEMPTS = 3
_MAX_CONCAT_OPERANDS = 4
# A narrow pool can leave no way to go on. The graph then ends early.
_MAX_FRUITLESS_STEPS = 1000


class GenCoG(Generator):
    def __init__(
        self,
        *,
        model: str = "directed",
        ops: OperatorPool | None = None,
        vertices: int = 32,
        rejection: float | None = None,
    ) -> None:
        self.model = check_choice("gencog model", model, _REJECTION_BY_MODEL)
        self._vertices = check_count("vertices", vertices)
        self._rejection = (
            _REJECTION_BY_MODEL[model]
            if rejection is None
            else check_probability("rejection", rejection)
        )
        rules = make_rules(groups=True)
        if ops is not None:
            ops.require_within(rules, generator="gencog")
        self._weights = dict.fromkeys(rules, 1.0) if ops is None else ops.weights
        self._rules = {op: rules[op] for op in self._weights}
        self._instances = Instances(self._rules)
        self._novelty = {op: deque([True] * _HISTORY, _HISTORY) for op in self._rules}
        self._accepting: dict[tuple[int, str], list[str]] = {}

    def next_case(self, random: np.random.Generator) -> Case:
        while not (builder := self._grow(random)).nodes:
            pass  # Nothing in the pool suited that input, such as squeeze without a unit axis.
        return Case(builder.build(), int(random.integers(2**31)), origin=f"gencog {self.model}")

    def save_state(self) -> dict[str, Any]:
        novelty = {op: list(history) for op, history in self._novelty.items()}
        return {"instances": self._instances.save(), "novelty": novelty}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        self._instances.restore(state["instances"])
        self._novelty = {op: deque(state["novelty"][op], _HISTORY) for op in self._rules}

    def _grow(self, random: np.random.Generator) -> GraphBuilder:
        builder = GraphBuilder()
        first = sample_input(list(self._rules.values()), random)
        values = Operands(lambda tensor: bool(self._operators_for(tensor)))
        values.add(builder.input(first.shape, first.dtype))
        fruitless = 0
        while len(builder.nodes) < self._vertices and fruitless < _MAX_FRUITLESS_STEPS:
            fruitless = 0 if self._step(builder, values, random) else fruitless + 1
        return builder

    def _step(self, builder: GraphBuilder, values: Operands, random: np.random.Generator) -> bool:
        first = values.first.pick([], random)
        op = self._pick_operator(first.type, random)
        for _ in range(_ATTEMPTS):
            data = _pick_operands(op, first, values, random)
            if data and (solution := self._rules[op].sample(first.shape, random)):
                break
        else:
            return False
        if not self._is_novel(op, data, solution) and random.random() < self._rejection:
            return False
        for value in data:
            values.use(value)
        for result in solution.apply(builder, op, *data):
            values.add(result)
        return True

    def _operators_for(self, first: TensorType) -> list[str]:
        key = first.rank, first.dtype
        if key not in self._accepting:
            self._accepting[key] = [op for op, rule in self._rules.items() if rule.accepts(first)]
        return self._accepting[key]

    def _pick_operator(self, first: TensorType, random: np.random.Generator) -> str:
        ops = self._operators_for(first)
        weights = np.array([self._weights[op] for op in ops])
        if self.model == "directed":
            scores = np.array([self._novelty[op].count(True) for op in ops], float)
            scores -= scores.sum() / len(ops)
            weights *= np.exp(_SCORE_SCALE * scores / math.sqrt(scores @ scores / len(ops) + 1e-5))
        return pick_weighted(ops, weights, random)

    def _is_novel(self, op: str, data: Sequence[Value], solution: Solution) -> bool:
        operands = [value.type for value in data]
        operands += [TensorType(weight.shape, data[0].dtype) for weight in solution.parameters]
        novel = self._instances.record(Node(op, (), (), solution.attrs), operands)
        self._novelty[op].append(novel)
        return novel


def _pick_operands(
    op: str, first: Value, values: Operands, random: np.random.Generator
) -> list[Value]:
    """The data operands, or none if those drawn do not fit together."""
    data = [first]
    if op in BINARY:
        # As in the original, only the rank is matched beforehand, so this attempt may fail.
        data.append(values.up_to_rank(first.rank).pick(data, random))
        sizes = zip(reversed(first.shape), reversed(data[1].shape), strict=False)
        if any(left != right and 1 not in (left, right) for left, right in sizes):
            return []
    elif op == "concat":
        matches = values.stacking_on(first)
        for _ in range(pick(range(_MAX_CONCAT_OPERANDS), random) if matches else 0):
            data.append(matches.pick(data, random))
    return data
