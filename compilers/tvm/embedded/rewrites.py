"""Passes that take patterns, with patterns that are right for any graph."""

from __future__ import annotations

from typing import Any

from tvm import relax
from tvm.relax import dpl

__all__ = []  # internal


def fuse_by_pattern(module: Any, bind_constants: bool) -> Any:
    def any_of(*names: str) -> Any:
        first, *others = (dpl.is_op(f"relax.{name}") for name in names)
        return first | any_of(*names[1:]) if others else first

    heavy = any_of("matmul", "nn.conv2d", "add", "multiply")(dpl.wildcard(), dpl.wildcard())
    biased = dpl.is_op("relax.add")(heavy, dpl.is_const() | dpl.wildcard())
    activation = any_of("nn.relu", "nn.gelu", "nn.silu", "sigmoid", "tanh")
    patterns = [activation(biased), activation(heavy), biased]
    named: list = [(f"pattern{at}", pattern) for at, pattern in enumerate(patterns)]
    return relax.transform.FuseOpsByPattern(named, bind_constants=bind_constants)(module)


def swap_operands(module: Any) -> Any:
    """Has TVM's rewriter move a constant on the right of a sum or a product to the left."""
    left, right = dpl.wildcard(), dpl.is_const()
    pattern = (dpl.is_op("relax.add") | dpl.is_op("relax.multiply"))(left, right)

    def swapped(call: Any, found: Any) -> Any:
        is_done = dpl.is_const().match(found[left])
        return call if is_done else relax.Call(call.op, [found[right], found[left]])

    module["main"] = dpl.rewrite_call(pattern, swapped, module["main"])
    return module
