"""What the compiler under test can take, so that no case is wasted on what it lacks."""

from dataclasses import dataclass

import numpy as np

from ...graph.builder import GraphBuilder
from ...graph.errors import InputError
from ...graph.model import Case
from ...graph.operators import OPERATORS, operators_for
from ...graph.passes import COMPILE, EXPORT, IMPORT, PASSES, SESSION
from ...graph.tensors import ALL_DTYPES
from ..operator_pool import OperatorPool
from ..protocol import Conditions
from ..sweep import add_sample
from .draft import MAXIMUM_ELEMENTS, MAXIMUM_GPU_ELEMENTS


def is_option(name: str) -> bool:
    """Whether the pass is only a setting of an importer or a session, which costs nothing."""
    return PASSES[name].frontends in (IMPORT, SESSION, EXPORT, COMPILE)


@dataclass(frozen=True)
class Abilities:
    """`operators` holds the weight of each."""

    operators: dict[str, float]
    dtypes: tuple[str, ...]
    setting: Conditions

    @property
    def most_elements(self) -> int:
        return MAXIMUM_GPU_ELEMENTS if self.setting.is_gpu else MAXIMUM_ELEMENTS

    @classmethod
    def find(cls, setting: Conditions, pool: OperatorPool | None) -> "Abilities":
        def supports(op: str, dtypes: tuple[str, ...], seed: int = 0) -> bool:
            builder = GraphBuilder()
            made = add_sample(builder, OPERATORS[op], np.random.default_rng(seed), dtypes=dtypes)
            return bool(made) and setting.supports(Case(builder.build()))

        def dtypes_of(*ops: str) -> tuple[str, ...]:
            return tuple(x for x in ALL_DTYPES if any(supports(op, (x,)) for op in ops))

        weights = pool.weights if pool else dict.fromkeys(operators_for(setting.frontend), 1.0)
        # A small compiler may lack the one operator that would show all its dtypes.
        dtypes = dtypes_of("flatten") or dtypes_of(*weights)
        operators = {
            op: weight
            for op, weight in weights.items()
            if any(supports(op, dtypes, seed) for seed in range(4))
        }
        if not operators:
            raise InputError(
                "this compiler has none of the operators in ops; `graphcov doctor` lists its gaps"
            )
        return cls(operators, dtypes, setting)
