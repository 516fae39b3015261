"""What the host must learn from PyTorch before it can write a short script."""

from __future__ import annotations

from typing import Any, Callable

from torch.utils._pytree import tree_leaves

from .baseline import float64_baseline

__all__ = []  # internal


def parts_of_program(program: Any) -> dict[str, Any]:
    """The code of a saved program, and the kind, dtype, shape and values of each parameter."""
    signature, given = program.graph_signature, iter(tree_leaves(program.example_inputs))
    if any(each.kind.name != "USER_OUTPUT" for each in signature.output_specs):
        raise ValueError("it returns what it would have changed in place")
    if program.range_constraints:
        raise ValueError("its code does not say which sizes may vary")
    held, parameters = {**program.state_dict, **program.constants}, {}
    for spec in signature.input_specs:
        x = next(given) if spec.kind.name == "USER_INPUT" else held[spec.target]
        if x.numel() > 1000:
            raise ValueError("it has too many values to list")
        values = x.flatten().tolist()
        parameters[spec.arg.name] = [spec.kind.name, str(x.dtype), list(x.shape), values]
    return {"code": program.graph_module.code, "parameters": parameters}


def bounds_of_program(load: Callable[[], Any], backward: bool) -> dict[str, Any]:
    """The shape, dtype, right values and tolerances of all that `observe` sees."""
    found = {}
    for name, (values, bound) in float64_baseline(load, backward).items():
        lists = (each.astype(float).ravel().tolist() for each in (values, bound))
        found[name] = [list(values.shape), values.dtype.name, *lists]
    return found
