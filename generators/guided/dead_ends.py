"""Forms of one node that Relax is known to fail on, whatever stands around them.

Such a node hides the rest of its case and finds nothing new. Feedback learns that too, but only
after a few failures of each form, which is much of a short run.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...graph.model import Node
from ...graph.tensors import FLOATS, HALF_FLOATS, UNSIGNED, TensorType

__all__ = []  # internal

# Often enough that a run still reports each, and tests it once it is fixed.
CHANCE = 0.25
SORTED_DTYPES = ("float16", "float32", "float64", "int32", "int64")


@dataclass(frozen=True)
class Form:
    """`fits` takes the attributes, the operands, and the first result."""

    operators: tuple[str, ...]
    fits: Callable[[Mapping[str, Any], Sequence[TensorType], TensorType], bool]


def _on(dtypes: Sequence[str], *operators: str) -> Form:
    return Form(operators, lambda _, operands, __: operands[0].dtype in dtypes)


FORMS = {
    "a pixel shuffle": Form(("nn.pixel_shuffle",), lambda *_: True),
    "sorting an unusual dtype": Form(
        ("sort", "argsort"), lambda _, x, __: x[0].dtype not in SORTED_DTYPES and x[0].size > 0
    ),
    "the largest booleans": _on(["bool"], "topk"),
    "exclusive or of floats": _on(FLOATS, "logical_xor"),
    "a negated unsigned number": _on(UNSIGNED, "negative"),
    "an inverse function on float16": _on(["float16"], "acos", "asin", "atan2"),
    "batch norm in half precision": _on(HALF_FLOATS, "nn.batch_norm"),
    "bfloat16's extremes": _on(["bfloat16"], "argmax", "argmin"),
    "attention with shared heads": Form(
        ("nn.attention", "nn.attention_bias"),
        lambda _, x, __: x[1].shape[2] < x[0].shape[2] and x[1].shape[0] * x[1].shape[2] > 1,
    ),
    "a convolution of no channels": Form(
        tuple(f"nn.conv{rank}d{kind}" for rank in (1, 2, 3) for kind in ("", "_transpose")),
        lambda _, x, result: not x[1].size and result.size > 0,
    ),
    "an update that keeps the old values": Form(
        ("call_tir_inplace",), lambda attributes, *_: attributes["keeps_old"]
    ),
}


def chance_of(node: Node, operands: Sequence[TensorType], result: TensorType) -> float:
    """With which a graph for Relax should still have this node."""
    forms = (form for form in FORMS.values() if node.op in form.operators)
    return CHANCE if any(form.fits(node.attributes, operands, result) for form in forms) else 1.0
