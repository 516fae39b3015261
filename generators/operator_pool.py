"""The `ops` key: which operators a generator may use, and how often."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ..graph.errors import InputError, describe_unknown
from ..graph.operators import OPERATORS

SHARED = (
    *("sigmoid", "add", "subtract", "multiply", "maximum", "minimum"),
    *("reshape", "permute_dims", "concat", "strided_slice"),
    *("nn.relu", "nn.leakyrelu", "nn.prelu", "nn.softmax", "nn.conv1d", "nn.conv2d"),
    *("nn.max_pool2d", "nn.avg_pool2d", "nn.pad", "nn.batch_norm", "nn.dense", "nn.bias_add"),
)
SHARED_39 = (
    *SHARED,
    *("tanh", "nn.conv3d", "nn.conv2d_transpose", "nn.conv3d_transpose"),
    *(f"nn.{kind}_pool{rank}d" for kind in ("max", "avg") for rank in (1, 3)),
    *(f"nn.adaptive_{kind}_pool{rank}d" for kind in ("max", "avg") for rank in (1, 2, 3)),
    *("nn.upsampling", "nn.upsampling3d", "nn.batch_flatten"),
)
NAMED_POOLS = {"shared": SHARED, "shared39": SHARED_39}

_RELAY_SPELLINGS = {
    "cast": "astype",
    "concatenate": "concat",
    "nn.leaky_relu": "nn.leakyrelu",
    "reverse": "flip",
    "transpose": "permute_dims",
}
_FORMS = "write ops=shared, ops=shared39, ops=[add,nn.relu] or ops='{add:3,nn.relu:1}'"


@dataclass(frozen=True)
class OperatorPool:
    """`name` is set only for exactly one of `NAMED_POOLS`. Every weight is positive."""

    name: str | None
    weights: Mapping[str, float]

    @classmethod
    def parse(cls, value: object) -> Self:
        """Reads a name, a list of names or a mapping from name to weight.

        A name is an operator's or a pool's. Later entries override earlier ones and weight 0
        removes, so `{shared: 1, nn.pad: 0}` is the shared set without padding.
        """
        if isinstance(value, str):
            entries = [(value, 1)]
        elif isinstance(value, Mapping):
            entries = list(value.items())
        elif isinstance(value, Sequence):
            entries = [(name, 1) for name in value]
        else:
            raise InputError(f"ops={value!r} names no operators; {_FORMS}")
        weights = {op: _weight(name, weight) for name, weight in entries for op in _expand(name)}
        weights = {op: weight for op, weight in weights.items() if weight}
        if not weights:
            raise InputError(f"ops leaves no operator with a positive weight; {_FORMS}")
        named = (name for name, ops in NAMED_POOLS.items() if weights == dict.fromkeys(ops, 1))
        return cls(next(named, None), weights)

    def __contains__(self, op: object) -> bool:
        return op in self.weights

    def require_within(self, known: Iterable[str], *, generator: str) -> None:
        """Refuses operators that `generator` could never produce."""
        known = list(known)
        if missing := [op for op in self.weights if op not in known]:
            raise InputError(
                f"generator={generator} cannot produce {', '.join(missing)}; "
                f"choose ops from: {', '.join(known)}"
            )


def _expand(name: object) -> Sequence[str]:
    if not isinstance(name, str):
        raise InputError(f"ops holds {name!r}, which is not an operator's name; {_FORMS}")
    if name in NAMED_POOLS:
        return NAMED_POOLS[name]
    for spelling in (name, f"nn.{name}"):
        if (op := _RELAY_SPELLINGS.get(spelling, spelling)) in OPERATORS:
            return (op,)
    known = OPERATORS if "." in name else (op.removeprefix("nn.") for op in OPERATORS)
    raise InputError(f"ops: {describe_unknown('operator', name, [*NAMED_POOLS, *known])}")


def _weight(name: object, weight: object) -> float:
    if (
        isinstance(weight, bool)
        or not isinstance(weight, int | float)
        or not 0 <= weight < math.inf
    ):
        raise InputError(
            f"ops gives {name} the weight {weight!r}; use a positive number, or 0 to leave it out"
        )
    return float(weight)
