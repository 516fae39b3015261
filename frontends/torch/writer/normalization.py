"""Rules for normalisation layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....graph.operators.attributes import axes_in
from .elementwise import own_name
from .site import Site, Tensor
from .terms import F, Term, torch, unless
from .writer import Rule, Writer

__all__ = []  # internal


def _affine(s: Site) -> dict[str, Tensor]:
    """Those of the parameters that take part."""
    flags = {"weight": s.attributes.get("scale", True), "bias": s.attributes.get("center", True)}
    return {key: x for (key, is_on), x in zip(flags.items(), s.tensors[1:], strict=False) if is_on}


def _terms(weights: dict[str, Tensor]) -> list[Any]:
    return [weights[key].term if key in weights else None for key in ("weight", "bias")]


def _permuted(x: Term, order: Sequence[int]) -> Term:
    return x if list(order) == sorted(order) else x.permute(*order)


def _batch(w: Writer, s: Site) -> list[Term]:
    weights, (mean, variance) = _affine(s), s.tensors[3:]
    rank, eps = s.first.rank, unless(s["epsilon"], 1e-5)
    axis, statistics = s["axis"] % rank, [mean.term.clone(), variance.term.clone()]
    x = s.x if axis == 1 else s.x[None] if axis == 0 else s.x.movedim(axis, 1)
    if len(weights) == 2 and 2 <= rank + (axis == 0) <= 5 and w.takes_module(*s.tensors[1:]):
        kind = f"BatchNorm{max(rank + (axis == 0) - 2, 1)}d"
        weights |= {"running_mean": mean, "running_var": variance}
        result = w.module(kind, mean.type.size, eps=eps, weights=weights)(x)
    else:  # it has no gradient for the statistics
        result = F.batch_norm(
            x, mean.term.detach(), variance.term.detach(), *_terms(weights), eps=eps
        )
    return [
        result if axis == 1 else result[0] if axis == 0 else result.movedim(1, axis),
        *statistics,
    ]


def _training(_: Writer, s: Site) -> Term:
    return F.batch_norm(s.x, None, None, *s.operands[1:], training=True, eps=s["eps"])


def _last_axes(w: Writer, s: Site) -> Term:
    name, weights, axes = own_name(s), _affine(s), axes_in(s["axes"], s.first.rank)
    order = [*(axis for axis in range(s.first.rank) if axis not in axes), *axes]
    x, shape = _permuted(s.x, order), s.tensors[1].type.shape
    if len(weights) == len(s.tensors) - 1 and w.takes_module(*weights.values()):
        kind = "LayerNorm" if name == "layer_norm" else "RMSNorm"
        result = w.module(kind, shape, eps=s["epsilon"], weights=weights)(x)
    else:
        result = getattr(F, name)(
            x, shape, *_terms(weights)[: len(s.tensors) - 1], eps=s["epsilon"]
        )
    return _permuted(result, np.argsort(order).tolist())


def _by_channel(w: Writer, s: Site) -> Term:
    shape, weights = s.first.shape, _affine(s)
    channel, axes = s["channel_axis"] % len(shape), axes_in(s["axes"], len(shape))
    batch = [axis for axis in range(len(shape)) if axis not in (channel, *axes)]
    order, groups = [*batch, channel, *sorted(axes)], s.attributes.get("num_groups", shape[channel])
    x = _permuted(s.x, order)
    x = x if len(batch) == 1 else x.flatten(0, len(batch) - 1) if batch else x[None]
    # The functions in `F` refuse to normalise a single value.
    is_single = shape[channel] // groups * np.prod([shape[axis] for axis in axes]) == 1
    if s.op == "nn.instance_norm" and not is_single:
        result = F.instance_norm(x, None, None, *_terms(weights), eps=s["epsilon"])
    elif len(weights) == 2 and not is_single and w.takes_module(*weights.values()):
        result = w.module("GroupNorm", groups, shape[channel], s["epsilon"], weights=weights)(x)
    else:
        result = (torch if is_single else F).group_norm(x, groups, *_terms(weights), s["epsilon"])
    result = result if len(batch) == 1 else result.reshape([shape[axis] for axis in order])
    return _permuted(result, np.argsort(order).tolist())


def _unless_empty(rule: Rule) -> Rule:
    """PyTorch refuses most empty tensors here."""

    def written(w: Writer, s: Site) -> Term | Sequence[Term]:
        return rule(w, s) if s.first.size else [x.clone() for x in (s.x, *s.operands[3:])]

    return written


RULES: dict[str, Rule] = {
    "nn.batch_norm": _unless_empty(_batch),
    **dict.fromkeys(("nn.layer_norm", "nn.rms_norm"), _unless_empty(_last_axes)),
    **dict.fromkeys(("nn.instance_norm", "nn.group_norm"), _unless_empty(_by_channel)),
    "torch.batch_norm_training": _training,
    "torch.normalize": lambda _, s: F.normalize(s.x, dim=s["dim"]),
}
