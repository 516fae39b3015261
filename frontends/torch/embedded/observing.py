"""Runs a program, and collects all that a caller could see of it."""

from __future__ import annotations

from typing import Any, Callable

import torch

from .tensors import tensors_in

__all__ = []  # internal


def observe(
    program: Any, wrap: Callable[[Any], Any] = lambda model: model, backward: bool = False
) -> dict[str, torch.Tensor]:
    """By name: its outputs, its inputs and buffers afterwards, and if asked for its gradients.

    `program` is a model, its arguments and its keywords, which this may change.
    """
    model, arguments, keywords = program
    inputs = {f"input {at}": x for at, x in enumerate(tensors_in([arguments, keywords]))}
    leaves = {name: x for name, x in model.named_parameters() if x.requires_grad and backward}
    for name, x in inputs.items():
        is_expanded = any(size > 1 and not step for size, step in zip(x.shape, x.stride()))
        if backward and x.is_floating_point() and x.itemsize > 1 and not is_expanded:
            # The model may overwrite its input, which autograd does not allow for a leaf.
            leaves[name] = x.detach().clone().requires_grad_()
            x.requires_grad_(False).copy_(leaves[name])
    with torch.set_grad_enabled(backward):
        outputs = tensors_in(wrap(model)(*arguments, **keywords))
    seen = {f"output {at}": x for at, x in enumerate(outputs)}
    seen.update(inputs, **{f"buffer {name}": x for name, x in model.named_buffers()})
    if ends := [x for x in outputs if x.requires_grad and x.is_floating_point() and backward]:
        # Equal weights would make the gradient of a softmax vanish.
        random = torch.Generator().manual_seed(0)
        weights = [torch.randint(4, 13, x.shape, generator=random).to(x.dtype) / 8 for x in ends]
        torch.autograd.backward(ends, weights)
    for name, leaf in leaves.items():
        seen[f"gradient of {name}"] = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
    return {name: x.detach() for name, x in seen.items()}
