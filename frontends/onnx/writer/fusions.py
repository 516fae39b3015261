"""ONNX operators that stand for several nodes. Those that nothing else needs are dropped later."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ....graph.tensors import FLOATS
from .activations import allow_float32_constants
from .convolution import RULES as CONVOLUTIONS
from .convolution import convolve
from .elementwise import variadic
from .matrix import gemm
from .reductions import likelihood, reduced_axes
from .shapes import reduce, reshape
from .site import Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal

Fusion = Callable[[Writer, Site], Value | None]


def _made_by(s: Site, *ops: str) -> Iterator[tuple[Site, int]]:
    """The nodes of these kinds that make an operand, each with the other operand's position."""
    for at, source in enumerate(s.sources):
        if source and source.op in ops:
            yield source, 1 - at


def _first_source(s: Site | None, *ops: str) -> Site | None:
    source = s and s.sources[0]
    return source if source and source.op in ops else None


def _is_number(s: Site, at: int, number: float) -> bool:
    known = s.known[at]
    return not known.value.ndim and known.is_exact and known.value == number


def _chain(operator: str, w: Writer, s: Site) -> Value | None:
    for inner, other in _made_by(s, s.op):
        # A sum in another order rounds at the size of other terms.
        if operator != "Sum" or (s.dtype in FLOATS and s.is_tame and inner.is_tame):
            if operator == "Sum":
                s.allow(sum(abs(x.value) for x in (*inner.known, s.known[other])), s.dtype)
            return variadic(w, operator, *inner.operands, s.operands[other])
    return None


def _with_bias(w: Writer, s: Site) -> Value | None:
    for inner, other in _made_by(s, "matmul", "nn.dense", *CONVOLUTIONS):
        bias, rank = s.operands[other], len(s.shape)
        if inner.shape != s.shape or (s.op == "nn.bias_add" and other == 0):
            continue
        trailing = (1,) * (rank - 1 - s["axis"] % rank) if s.op == "nn.bias_add" else ()
        shape = (1,) * (rank - bias.rank - len(trailing)) + bias.shape + trailing
        if inner.op in CONVOLUTIONS:
            channel = (inner["out_layout"] or inner["data_layout"]).index("C")
            wanted = tuple(size if at == channel else 1 for at, size in enumerate(s.shape))
            if s.dtype in FLOATS and shape == wanted:
                return convolve(w, inner, reshape(w, bias, [s.shape[channel]]))
        elif inner.operands[1].rank == 2 and (rank == 2 or set(shape[:-1]) <= {1}):
            is_ready = bias.rank <= 2 and not trailing
            return gemm(w, inner, bias if is_ready else reshape(w, bias, shape[-2:]))
    return None


def _reduced(operator: str, w: Writer, s: Site, total: Site | None, inner: str) -> Value | None:
    """`total` is a sum, of what the operator `inner` makes if one is named."""
    source = _first_source(total, inner) if inner else total
    if not (total and source and s.dtype in FLOATS and source.is_tame):
        return None
    return reduce(w, operator, source.x, reduced_axes(total), total["keepdims"])


def _sum(w: Writer, s: Site) -> Value | None:
    return _reduced("ReduceL1", w, s, s, "abs") or _reduced("ReduceSumSquare", w, s, s, "square")


def _logarithm(w: Writer, s: Site) -> Value | None:
    total = _first_source(s, "sum")
    return _reduced("ReduceLogSumExp", w, s, total, "exp") or _reduced(
        "ReduceLogSum", w, s, total, ""
    )


def _ramp_of(s: Site | None) -> Site | None:
    """The sum in clip(x + 3, 0, 6), if `s` is that clip."""
    is_clip = s and (s.op == "nn.relu6" or (s.op == "clip" and (s["min"], s["max"]) == (0, 6)))
    total = _first_source(s, "add") if is_clip else None
    return total if total and _is_number(total, 1, 3) and total.is_finite else None


def _hard(w: Writer, s: Site, total: Site, operator: str) -> Value:
    # Its slope of 1/6 is rounded, even where the graph's arithmetic is exact.
    s.allow(1 + np.abs(total.known[0].value), "float32" if s.dtype == "float64" else s.dtype)
    if operator == "HardSwish" and w.has(operator):
        return w.add(operator, total.x)
    gate = w.add("HardSigmoid", total.x, alpha=1 / 6, beta=0.5)
    return w.add("Mul", total.x, gate) if operator == "HardSwish" else gate


def _quotient(w: Writer, s: Site) -> Value | None:
    if s.dtype not in FLOATS:
        return None
    if _is_number(s, 0, 1):
        return w.add("Reciprocal", s.operands[1]) if s.sources[0] is None else None
    if not _is_number(s, 1, 6):
        return None
    if total := _ramp_of(s.sources[0]):
        return _hard(w, s, total, "HardSigmoid")
    product = _first_source(s, "multiply")
    for gate, other in _made_by(product, "clip", "nn.relu6") if product else ():
        if product and (total := _ramp_of(gate)) and total.x == product.operands[other]:
            return _hard(w, s, total, "HardSwish")
    return None


def _gated(w: Writer, s: Site) -> Value | None:
    for gate, other in _made_by(s, "sigmoid", "divide", "tanh"):
        x = s.operands[other]
        if gate.op == "sigmoid" and gate.x == x and w.has("Swish") and s.is_finite:
            return w.add("Swish", x)
        if gate.op == "divide" and s.dtype in FLOATS and _is_number(gate, 1, 6):
            total = _ramp_of(gate.sources[0])
            if total and total.x == x:
                return _hard(w, s, total, "HardSwish")
        inner = _first_source(gate, "nn.softplus") if gate.op == "tanh" and w.has("Mish") else None
        if inner and inner.x == x and inner["beta"] == 1 and inner["threshold"] >= 20 and s.is_tame:
            allow_float32_constants(s)
            return w.add("Mish", x)
    return None


def _softmax_loss(w: Writer, s: Site) -> Value | None:
    inner = _first_source(s, "nn.log_softmax")
    if inner and inner["axis"] % s.x.rank == 1 and inner.is_finite:
        return likelihood(w, s, "SoftmaxCrossEntropyLoss", inner.x)
    return None


FUSIONS: dict[str, Fusion] = {
    "add": lambda w, s: _with_bias(w, s) or (_chain("Sum", w, s) if w.odd() else None),
    "nn.bias_add": _with_bias,
    "maximum": partial(_chain, "Max"),
    "minimum": partial(_chain, "Min"),
    "sum": _sum,
    "sqrt": lambda w, s: _reduced("ReduceL2", w, s, _first_source(s, "sum"), "square"),
    "log": _logarithm,
    "divide": _quotient,
    "multiply": _gated,
    "nn.nll_loss": _softmax_loss,
}
