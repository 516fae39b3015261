"""Rules for ONNX's reductions, and the other operators that work along an axis."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...graph.builder import Value
from ...graph.operators.attributes import axes_in
from ...graph.tensors import FLOATS, float_limits
from .arithmetic import magnitude
from .call import Call, Rule

__all__ = []  # internal

Reduce = Callable[[Call, Value, Sequence[int], bool], Value]


def _plain(op: str, call: Call, data: Value, axes: Sequence[int], keepdims: bool) -> Value:
    return call.apply(op, data, axis=axes, keepdims=keepdims) if axes else data


_sum = partial(_plain, "sum")


def _extreme(op: str, call: Call, data: Value, axes: Sequence[int], keepdims: bool) -> Value:
    if all(data.shape[axis] for axis in axes):
        carried = call.carried(op, data, "uint8")
        return call.cast(_plain(op, call, carried, axes, keepdims), data.dtype)
    # Over no elements, the result is the opposite end of the type's range.
    if data.dtype in FLOATS or data.dtype == "bool":
        ends = (False, True) if data.dtype == "bool" else (-math.inf, math.inf)
    else:
        ends = np.iinfo(data.dtype).min, np.iinfo(data.dtype).max
    like = call.cast(_sum(call, call.carried("sum", data, "uint8"), axes, keepdims), data.dtype)
    return call.apply("full_like", like, ends[op == "min"])


def _mean(call: Call, data: Value, axes: Sequence[int], keepdims: bool) -> Value:
    if data.dtype in FLOATS:
        return _plain("mean", call, data, axes, keepdims)
    count = math.prod(data.shape[axis] for axis in axes)
    return call.apply("divide", _sum(call, data, axes, keepdims), count)


def _summed(before: str | None, after: str | None = None) -> Reduce:
    def reduce(call: Call, data: Value, axes: Sequence[int], keepdims: bool) -> Value:
        value = call.cast(data, "float64") if after and data.dtype not in FLOATS else data
        if before:
            value = magnitude(call, value) if before == "abs" else call.apply(before, value)
        value = _sum(call, value, axes, keepdims)
        return call.cast(call.apply(after, value), data.dtype) if after else value

    return reduce


def _log_sum_exp(call: Call, data: Value, axes: Sequence[int], keepdims: bool) -> Value:
    if not axes:
        return data
    value = data if data.dtype in FLOATS else call.cast(data, "float64")
    # The shift prevents overflow, and must itself be finite.
    largest = float(float_limits(value.dtype).max)
    peak = _extreme("max", call, value, axes, True)
    peak = call.apply("minimum", call.apply("maximum", peak, -largest), largest)
    powers = call.apply("exp", call.apply("subtract", value, peak))
    result = call.apply("add", call.apply("log", _sum(call, powers, axes, True)), peak)
    return call.cast(result if keepdims else call.apply("squeeze", result, axis=axes), data.dtype)


def _reduction(reduce: Reduce, call: Call) -> Value:
    axes = np.ravel(call.setting("axes", 1, [])).tolist()
    axes_in(tuple(axes), call.data.rank)
    if not axes and not call.attrs.get("noop_with_empty_axes"):
        axes = list(range(call.data.rank))
    return reduce(call, call.data, axes, bool(call.attrs.get("keepdims", 1)))


def _position(op: str, call: Call) -> Value:
    axis, keepdims = call.attrs.get("axis", 0), bool(call.attrs.get("keepdims", 1))
    if not call.attrs.get("select_last_index"):
        return call.apply(op, call.data, axis=axis, keepdims=keepdims)
    index = call.apply(op, call.apply("flip", call.data, axis=axis), axis=axis, keepdims=keepdims)
    return call.apply("subtract", call.data.shape[axis] - 1, index)


def _cumulative(op: str, call: Call) -> Value:
    axis, exclusive = call.number("axis", 1), bool(call.attrs.get("exclusive"))
    flip: Callable[[Value], Value] = (
        partial(call.apply, "flip", axis=axis) if call.attrs.get("reverse") else lambda value: value
    )
    return flip(call.apply(op, flip(call.data), axis=axis, exclusive=exclusive))


def _hardmax(call: Call, data: Value, axis: int) -> Value:
    best, depth = call.apply("argmax", data, axis=axis), data.shape[axis]
    marks = call.apply("one_hot", best, on_value=1, off_value=0, depth=depth, axis=axis)
    return call.cast(marks, data.dtype)


def _over_rows(function: Callable[[Call, Value, int], Value], call: Call) -> Value:
    data = call.data
    if call.opset >= 13:
        return function(call, data, call.attrs.get("axis", -1))
    # Earlier opsets work over the axis and all after it.
    axis = call.attrs.get("axis", 1)
    rows = call.reshape(data, [*data.shape[:axis], math.prod(data.shape[axis:])])
    return call.reshape(function(call, rows, -1), data.shape)


def _softmax(op: str) -> Rule:
    return partial(_over_rows, lambda call, data, axis: call.apply(op, data, axis=axis))


def _top_k(call: Call) -> list[Value]:
    data, axis, count = call.data, call.axis(-1), call.number("k", 1)
    if count == 0:
        empty = call.apply("strided_slice", data, axes=[axis], begin=[0], end=[0])
        return [empty, call.cast(empty, "int64")]
    keys = call.carried("topk", data, "float32" if data.dtype in FLOATS else "int64")
    if (data.dtype, keys.dtype) == ("uint64", "int64"):
        keys = call.apply("bitwise_xor", keys, -(2**63))  # which restores the order
    largest = bool(call.attrs.get("largest", 1))
    values, indices = call.builder.apply_all(
        "topk", keys, k=count, axis=axis, largest=largest, dtype="int64"
    )
    if keys != data:
        values = call.apply("gather_elements", data, indices, axis=axis)
    return [values, indices]


def _likelihood_loss(call: Call) -> Value | Sequence[Value | None]:
    classes, ignored = call.data.shape[1], call.attrs.get("ignore_index")
    if ignored is not None and not 0 <= ignored < classes:
        return call.tensors.expand(call.node)  # The table's targets must all be classes.
    # This keeps drawn targets among the classes.
    targets = call.apply("floor_mod", call.operand(1), classes)
    weights = call.operand(2) if call.has(2) else call.broadcast(call.scalar(1), [classes])
    attrs = {"reduction": call.attrs.get("reduction", "mean")}
    attrs |= {} if ignored is None else {"ignore_index": ignored}
    return call.apply("nn.nll_loss", call.data, targets, weights, **attrs)


_REDUCTIONS: dict[str, Reduce] = {
    "L1": _summed("abs"),
    "L2": _summed("square", "sqrt"),
    "LogSum": _summed(None, "log"),
    "LogSumExp": _log_sum_exp,
    "Max": partial(_extreme, "max"),
    "Mean": _mean,
    "Min": partial(_extreme, "min"),
    "Prod": partial(_plain, "prod"),
    "Sum": _sum,
    "SumSquare": _summed("square"),
}

RULES: dict[str, Rule] = {
    **{f"Reduce{name}": partial(_reduction, reduce) for name, reduce in _REDUCTIONS.items()},
    "ArgMax": partial(_position, "argmax"),
    "ArgMin": partial(_position, "argmin"),
    "CumProd": partial(_cumulative, "cumprod"),
    "CumSum": partial(_cumulative, "cumsum"),
    "Hardmax": partial(_over_rows, _hardmax),
    "LogSoftmax": _softmax("nn.log_softmax"),
    "NegativeLogLikelihoodLoss": _likelihood_loss,
    "Softmax": _softmax("nn.softmax"),
    "TopK": _top_k,
}
