"""Rules for normalisation."""

import math
from collections.abc import Sequence

import numpy as np

from ....graph import arithmetic
from ....graph.bounded import Bounded
from ....graph.operators.activations import along as known_along
from ....graph.operators.attributes import axes_in
from ....graph.operators.unary import cast
from .elementwise import reciprocal, square
from .schemas import ELEMENT_TYPES
from .shapes import along, filled, reduce, reshape, transpose, transpose_back, unsqueeze
from .site import Rule, Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal


def _epsilon(s: Site) -> float:
    return float(np.float32(s["epsilon"]))


def _fuses(w: Writer, s: Site, operator: str, probability: float = 0.6) -> bool:
    """A fused kernel may regroup the formula, which changes what becomes of an infinity."""
    if not (w.has(operator) and w.coin(probability) and all(s.x.shape)):
        return False
    return not any(np.isinf(each.value).any() for each in s.known)


def _divided(w: Writer, s: Site, x: Value, squares: Value) -> Value:
    root = w.add("Sqrt", w.with_number("Add", squares, s["epsilon"]))
    return w.add("Mul", x, reciprocal(w, root)) if w.odd() else w.add("Div", x, root)


def _standardised(w: Writer, s: Site, x: Value, axes: Sequence[int]) -> Value:
    mean = reduce(w, "ReduceMean", x, axes)
    centred = w.add("Sub", x, mean)
    again = w.add("Sub", x, mean) if w.odd() else centred  # as some exporters write it
    return _divided(w, s, again, reduce(w, "ReduceMean", square(w, centred), axes))


def _affine(w: Writer, s: Site, x: Value, gamma: Value, beta: Value) -> Value:
    x = w.add("Mul", x, gamma) if s["scale"] else x
    return w.add("Add", x, beta) if s["center"] else x


def _parameters(w: Writer, s: Site) -> tuple[Value, Value]:
    """Gamma and beta, or what changes nothing in place of one that the node does not use."""
    gamma, beta = s.operands[1:3]
    return (
        gamma if s["scale"] else filled(w, 1, gamma.shape, s.dtype),
        beta if s["center"] else filled(w, 0, beta.shape, s.dtype),
    )


def _batch(w: Writer, s: Site) -> list[Value]:
    x, axis = s.x, s["axis"] % s.x.rank
    if not _fuses(w, s, "BatchNormalization", 0.85):
        gamma, beta, mean, variance = (along(w, each, axis, x.rank) for each in s.operands[1:])
        result = _affine(w, s, _divided(w, s, w.add("Sub", x, mean), variance), gamma, beta)
        return [result, *s.operands[3:]]
    # Kernels compute x * factor + shift, which rounds even where x - mean is exact.
    gamma, _, mean, variance = (known_along(each, axis, x.rank).value for each in s.known[1:])
    factor = (gamma if s["scale"] else 1) / np.sqrt(variance + s["epsilon"])
    s.allow((np.abs(s.known[0].value) + np.abs(mean)) * factor, s.dtype)
    if axis == 0:
        x, axis = unsqueeze(w, x, [0]), 1
    order = [0, axis, *(at for at in range(1, x.rank) if at != axis)]
    x = transpose(w, x, order)
    operands = x, *_parameters(w, s), *s.operands[3:]
    result = w.add("BatchNormalization", *operands, shape=x.shape, epsilon=_epsilon(s))
    return [reshape(w, transpose_back(w, result, order), s.shape), *s.operands[3:]]


def _axes_last(s: Site) -> tuple[Sequence[int], list[int], list[int]]:
    """The normalised axes, the others, and the order that has the former last."""
    axes = axes_in(s["axes"], s.x.rank)
    others = [axis for axis in range(s.x.rank) if axis not in axes]
    return axes, others, [*others, *axes]


def _spread(w: Writer, parameter: Value, s: Site) -> Value:
    """Shaped to broadcast along the normalised axes."""
    axes, others, _ = _axes_last(s)
    return unsqueeze(w, parameter, [axis - axes[0] for axis in others if axis > axes[0]])


def _statistics(s: Site) -> list[Bounded]:
    """LayerNormalization's Mean and InvStdDev."""
    axes, _, order = _axes_last(s)
    x, epsilon = cast(s.known[0], "float32"), Bounded.scalar(s["epsilon"], "float32")
    inverse = arithmetic.inverse_root(arithmetic.add(arithmetic.variance(x, tuple(axes)), epsilon))
    mean = arithmetic.mean(x, tuple(axes))
    return [each.moved(lambda values: values.transpose(order)) for each in (mean, inverse)]


def _layer(w: Writer, s: Site) -> Value:
    axes, others, order = _axes_last(s)
    # LayerNormalization has no stash_type for float64, and would round it to float32.
    if s.dtype == "float64" or not _fuses(w, s, "LayerNormalization"):
        gamma, beta = (_spread(w, each, s) for each in s.operands[1:])
        return _affine(w, s, _standardised(w, s, s.x, axes), gamma, beta)
    x, (gamma, beta) = transpose(w, s.x, order), _parameters(w, s)
    bias = beta if s["center"] or w.odd() else None
    undone = None
    if w.odd():  # a scale of any shape that broadcasts, in powers of two that are taken out again
        sizes = [w.pick(1, size) for size in x.shape[w.pick(*range(x.rank)) :]]
        factors = [w.pick(1, 2, 4) for _ in range(min(math.prod(sizes), 31))]
        undone = w.constant(np.resize(factors, sizes), s.dtype)
    kept = (*x.shape[: len(others)], *[1] * len(axes)), "float32"
    wanted = w.pick([kept], [kept, kept], [None, kept]) if w.wants_extra(1.5) else []
    result, *statistics = w.add_all(
        "LayerNormalization",
        [x, undone] if undone else [x, gamma, bias],
        [(x.shape, s.dtype), *wanted],
        axis=w.axis(len(others), x.rank),
        epsilon=_epsilon(s),
    )
    if wanted:
        w.extras += [pair for pair in zip(statistics, _statistics(s), strict=False) if pair[0].name]
    if undone:
        result = _affine(w, s, w.add("Div", result, undone), gamma, beta)
    return transpose_back(w, result, order)


def _stash_type(s: Site) -> int:
    return ELEMENT_TYPES["float64" if s.dtype == "float64" else "float32"]


def _root_mean_square(w: Writer, s: Site) -> Value:
    axes, others, order = _axes_last(s)
    if not _fuses(w, s, "RMSNormalization"):
        normalised = _divided(w, s, s.x, reduce(w, "ReduceMean", square(w, s.x), axes))
        return w.add("Mul", *w.shuffled([normalised, _spread(w, s.operands[1], s)]))
    result = w.add(
        "RMSNormalization",
        transpose(w, s.x, order),
        s.operands[1],
        axis=w.axis(len(others), s.x.rank),
        epsilon=_epsilon(s),
        stash_type=_stash_type(s),
    )
    return transpose_back(w, result, order)


def _instance(w: Writer, s: Site, x: Value, gamma: Value, beta: Value) -> Value:
    return w.add("InstanceNormalization", x, gamma, beta, shape=x.shape, epsilon=_epsilon(s))


def _grouped(w: Writer, s: Site) -> Value:
    x, channel, axes = s.x, s["channel_axis"] % s.x.rank, axes_in(s["axes"], s.x.rank)
    channels = x.shape[channel]
    groups = s.attributes.get("num_groups", max(channels, 1))
    is_usual = channel > 0 and sorted(axes) == [at for at in range(1, x.rank) if at != channel]
    if not (is_usual and _fuses(w, s, "InstanceNormalization", 0.8)):
        split = (*x.shape[:channel], groups, channels // groups, *x.shape[channel + 1 :])
        reduced = [channel + 1, *(axis + (axis > channel) for axis in axes)]
        result = reshape(w, _standardised(w, s, reshape(w, x, split), reduced), s.shape)
        return _affine(w, s, result, *(along(w, v, channel, x.rank) for v in s.operands[1:]))
    order = [0, channel, *sorted(axes)]
    x = transpose(w, x, order)
    if groups == channels and x.rank > 2 and not w.odd():
        result = _instance(w, s, x, *_parameters(w, s))
    elif w.opset >= 21 and w.coin(0.7):
        attributes = {"epsilon": _epsilon(s), "num_groups": groups, "stash_type": _stash_type(s)}
        result = w.add("GroupNormalization", x, *_parameters(w, s), shape=x.shape, **attributes)
    else:  # as PyTorch exports it
        rows = reshape(w, x, (x.shape[0], groups, math.prod(x.shape[1:]) // groups))
        rows = _instance(
            w, s, rows, filled(w, 1, [groups], s.dtype), filled(w, 0, [groups], s.dtype)
        )
        vectors = (along(w, each, 1, x.rank) for each in s.operands[1:])
        result = _affine(w, s, reshape(w, rows, x.shape), *vectors)
    return transpose_back(w, result, order)


RULES: dict[str, Rule] = {
    "nn.batch_norm": _batch,
    "nn.layer_norm": _layer,
    "nn.rms_norm": _root_mean_square,
    "nn.instance_norm": _grouped,
    "nn.group_norm": _grouped,
}
