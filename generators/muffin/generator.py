"""Muffin behind the generator protocol."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...frontends.keras import convert_model, drawn_weights, unallocated_weights
from ...frontends.keras.layer_operators import (
    ACTIVATION_OPERATORS,
    ADAPTER_OPERATORS,
    LAYER_OPERATORS,
    layer_weight,
)
from ...graph.errors import InputError
from ...graph.model import Case
from ..operator_pool import OperatorPool
from ..options import check_choice, check_count, check_flag
from ..protocol import Generator
from .assembly import POOLS, Assembly
from .sampler import Sampler
from .structures import STRUCTURES

_MAX_BATCH = 4


class MuffinGenerator(Generator):
    """Builds a random Keras model for each case. `conf/generator/muffin.yaml` has the options."""

    def __init__(
        self,
        *,
        model: str = "dag",
        ops: OperatorPool | None = None,
        pool: str = "gencog",
        roulette: bool = False,
        nodes: int | None = None,
        sizes: Sequence[int] = (1, 4),
    ) -> None:
        self.model = check_choice("muffin model", model, STRUCTURES)
        self._structure = STRUCTURES[model]
        self._nodes = self._structure.default_nodes
        if nodes is not None:
            self._nodes = check_count("nodes", nodes, minimum=self._structure.fewest_nodes)
        self._sizes = _size_range(sizes)
        self._pool = POOLS[check_choice("generator.pool", pool, POOLS)]
        self._roulette = check_flag("roulette", roulette)
        self._counts: Counter[str] = Counter()
        self._allows_bias = ops is None or "nn.bias_add" in ops
        self.layer_weights = _layer_weights([*self._pool.layers, *self._pool.merges], ops)
        # The published subsets restrict layers only, and keep every fused activation.
        self._activations = {
            name: 1.0 if ops is None or ops.name else ops.weights[op]
            for name, op in ACTIVATION_OPERATORS.items()
            if ops is None or ops.name or op in ops
        }

    def build_model(self, random: np.random.Generator) -> Any:
        """A random Keras model, whose layers count towards the roulette."""
        weights = {
            kind: weight / (1 + self._counts[kind]) for kind, weight in self.layer_weights.items()
        }
        sampler = Sampler(random, self._sizes, self._activations, self._allows_bias)
        assembly = Assembly(sampler, self._pool, weights)
        model = assembly.model(self._structure.build(assembly, self._nodes))
        if self._roulette:
            self._counts += assembly.used
        return model

    def next_case(self, random: np.random.Generator) -> Case:
        with unallocated_weights():
            model = self.build_model(random)
            batch_size = int(random.integers(1, _MAX_BATCH + 1))
            graph = convert_model(model, batch_size=batch_size, weights=drawn_weights)
        return Case(graph, seed=int(random.integers(2**31)), origin=f"muffin {self.model}")

    def save_state(self) -> dict[str, Any]:
        return {"counts": dict(self._counts)}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        self._counts = Counter(state["counts"])


def _size_range(sizes: Sequence[int]) -> tuple[int, int]:
    match sizes:
        case [int(low), int(high)] if 1 <= low <= high:
            return low, high
    raise InputError(f"generator.sizes is {sizes!r}; give a smallest and a largest, as in [1,4]")


def _layer_weights(kinds: Sequence[str], ops: OperatorPool | None) -> dict[str, float]:
    if ops is not None:
        known = {op for kind in kinds for op in LAYER_OPERATORS[kind]}
        known.update(ACTIVATION_OPERATORS.values(), ADAPTER_OPERATORS, ["nn.bias_add"])
        ops.require_within(sorted(known), generator="muffin")
    weights = {kind: layer_weight(kind, ops.weights if ops else None) for kind in kinds}
    if not any(weights.values()):
        raise InputError("ops leaves muffin no layer; add one's operator, such as nn.dense")
    return {kind: weight for kind, weight in weights.items() if weight}
