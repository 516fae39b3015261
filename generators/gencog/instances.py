"""What makes two uses of an operator distinct, and how many distinct uses there can be.

The vertex diversity reports this, and GenCoG steers by it.
"""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...graph.model import Node
from ...graph.tensors import TensorType

MAX_RANK = 5
MAX_SIZE = 4
UNARY = (
    *("negative", "abs", "ceil", "floor", "round", "trunc"),
    *("exp", "sin", "cos", "tan", "sigmoid", "tanh", "nn.relu"),
)
BINARY = ("add", "subtract", "multiply", "divide", "maximum", "minimum")
REDUCTIONS = ("sum", "mean", "min", "max")


@dataclass(frozen=True)
class Space:
    """`choices` counts the values of each attribute that tells instances apart.

    Unless `several`, operands after the first are parameters and do not tell instances apart.
    """

    rank: int = MAX_RANK
    several: bool = False
    choices: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def size(self) -> int:
        # For a positive integer, bit_length is floor(log2) + 1.
        attributes = math.prod(self.choices.values()).bit_length()
        return MAX_SIZE**self.rank * (2 if self.several else 1) * attributes


def _windowed_spaces(axes: int) -> dict[str, Space]:
    window = {"strides": 2**axes, "padding": 9**axes}
    convolution = {**window, "kernel_size": 3**axes, "channels": 4}
    pool = {**window, "pool_size": 3**axes, "dilation": 2**axes, "ceil_mode": 2}
    choices = {
        f"nn.conv{axes}d": {**convolution, "dilation": 2**axes}
        | ({"groups": 4} if axes > 1 else {}),
        f"nn.conv{axes}d_transpose": {**convolution, "output_padding": 5**axes}
        | ({"groups": 4} if axes == 2 else {}),
        f"nn.max_pool{axes}d": pool,
        f"nn.avg_pool{axes}d": {**pool, "count_include_pad": 2},
        f"nn.adaptive_max_pool{axes}d": {},
        f"nn.adaptive_avg_pool{axes}d": {},
    }
    return {op: Space(axes + 2, choices=counts) for op, counts in choices.items()}


_AFFINE = {"center": 2, "scale": 2}

# GenCoG's 62 operators. It clips every integer range to 0..4 before counting, the length of a
# list included, so these are its estimates and not the true number of choices.
SPACES: dict[str, Space] = {
    **dict.fromkeys(UNARY, Space()),
    **dict.fromkeys((*BINARY, "concat"), Space(several=True)),
    **dict.fromkeys(REDUCTIONS, Space(choices={"keepdims": 2})),
    **dict.fromkeys(("squeeze", "permute_dims", "split", "strided_slice"), Space()),
    **dict.fromkeys(("nn.leakyrelu", "nn.prelu", "nn.bias_add", "nn.softmax"), Space()),
    "expand_dims": Space(choices={"result_axes": 4 * 5}),
    "reshape": Space(choices={"result_shape": 4**4}),
    "nn.batch_flatten": Space(),
    **_windowed_spaces(1),
    **_windowed_spaces(2),
    **_windowed_spaces(3),
    "nn.global_avg_pool2d": Space(4),
    "nn.upsampling": Space(4, choices={"method": 3, "align_corners": 2}),
    "nn.upsampling3d": Space(5, choices={"method": 2, "coordinate_transformation_mode": 3}),
    "nn.pad": Space(4, choices={"pad_mode": 2}),
    **dict.fromkeys(("nn.batch_norm", "nn.layer_norm", "nn.instance_norm"), Space(choices=_AFFINE)),
    "nn.group_norm": Space(choices={**_AFFINE, "num_groups": 4}),
    "nn.dense": Space(2, choices={"units": 4}),
}

# Outside GenCoG's operators no attribute counts, and these have several data operands.
_OTHER_MERGES = (
    *("power", "floor_divide", "floor_mod", "where", "stack", "matmul", "take"),
    *("mod", "atan2", "log_add_exp", "left_shift", "right_shift", "einsum", "outer", "meshgrid"),
    *("nn.attention", "nn.attention_bias", "nn.cross_entropy_with_logits", "tuple", "call", "if"),
    *("scatter_elements", "scatter_nd", "index_put", "slice_scatter", "call_tir_inplace"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *(f"{kind}_{name}" for kind in ("logical", "bitwise") for name in ("and", "or", "xor")),
)


def space_of(op: str) -> Space:
    return SPACES.get(op) or Space(several=op in _OTHER_MERGES)


def _kernel_size(node: Node, operands: list[TensorType]) -> list[int]:
    axes = zip(node.attributes["kernel_layout"], operands[1].shape, strict=True)
    return [size for letter, size in axes if letter not in "OI"]


def _channels(node: Node, operands: list[TensorType]) -> int:
    size = operands[1].shape[node.attributes["kernel_layout"].index("O")]
    return size * node.attributes["groups"] if node.op.endswith("_transpose") else size


def _result_axes(node: Node, operands: list[TensorType]) -> list[int]:
    rank = node.result_types(operands)[0].rank
    return sorted(axis % rank for axis in node.attributes["axis"])


# What is an attribute in Relay but follows from shapes here, or has several spellings.
_DERIVED: dict[str, Callable[[Node, list[TensorType]], Any]] = {
    "kernel_size": _kernel_size,
    "channels": _channels,
    "units": lambda _, operands: operands[1].shape[0],
    "result_axes": _result_axes,
    "result_shape": lambda node, operands: node.result_types(operands)[0].shape,
}


class Instances:
    """The distinct instances seen of each of some operators."""

    def __init__(self, ops: Iterable[str]) -> None:
        self._spaces = {op: space_of(op) for op in ops}
        self._seen: dict[str, set[int]] = {op: set() for op in self._spaces}

    def record(self, node: Node, operands: list[TensorType]) -> bool:
        """Returns whether the node raised its operator's diversity."""
        space, seen = self._spaces[node.op], self._seen[node.op]
        before = len(seen)
        if before < space.size:
            shapes = [operand.shape for operand in (operands if space.several else operands[:1])]
            values = [
                _DERIVED[name](node, operands) if name in _DERIVED else node.attributes[name]
                for name in space.choices
            ]
            # A digest keeps saved states small, and unlike hash() is the same in every process.
            digest = hashlib.blake2b(repr((shapes, values)).encode(), digest_size=8).digest()
            seen.add(int.from_bytes(digest))
        return len(seen) > before

    def diversity(self, op: str) -> float:
        return len(self._seen[op]) / self._spaces[op].size

    def save(self) -> dict[str, list[int]]:
        return {op: sorted(seen) for op, seen in self._seen.items()}

    def restore(self, saved: Mapping[str, Sequence[int]]) -> None:
        self._seen = {op: set(saved[op]) for op in self._spaces}
