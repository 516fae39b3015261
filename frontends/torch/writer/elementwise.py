"""Rules for elementwise functions of one tensor."""

import math
from typing import Any

import numpy as np

from ....graph.tensors import FLOATS
from .promotion import TO_FLOAT, uncast
from .site import Site
from .terms import F, Term, dtype_term, torch, unless
from .writer import Rule, Writer

__all__ = []  # internal

# Each is a function, a method and an in-place method. Those of floats also take integers.
OF_FLOATS = (
    *("rsqrt", "tan", "sin", "cos", "exp", "sqrt", "log", "sinh", "cosh", "tanh", "asin", "acos"),
    *("atan", "asinh", "acosh", "atanh", "erf", "sigmoid"),
    *(f"torch.{name}" for name in ("expm1", "log1p", "log2", "log10", "exp2", "erfc", "erfinv")),
    *(f"torch.{name}" for name in ("i0", "sinc", "deg2rad", "logit", "lgamma", "digamma")),
    "torch.reciprocal",
)
OTHERS = (
    *("abs", "square", "round", "ceil", "floor", "trunc", "bitwise_not"),
    *("torch.frac", "torch.round", "torch.nan_to_num"),
)
# By the function's name: the module, and whether both take `inplace`.
ACTIVATIONS = {
    "relu": ("ReLU", True),
    "relu6": ("ReLU6", True),
    "selu": ("SELU", True),
    "silu": ("SiLU", True),
    "elu": ("ELU", True),
    "celu": ("CELU", True),
    "mish": ("Mish", True),
    "leaky_relu": ("LeakyReLU", True),
    "gelu": ("GELU", False),
    "hardsigmoid": ("Hardsigmoid", True),
    "hardswish": ("Hardswish", True),
    "hardtanh": ("Hardtanh", True),
    "threshold": ("Threshold", True),
    "softplus": ("Softplus", False),
    "softsign": ("Softsign", False),
    "softshrink": ("Softshrink", False),
    "hardshrink": ("Hardshrink", False),
    "tanhshrink": ("Tanhshrink", False),
    "logsigmoid": ("LogSigmoid", False),
    "softmax": ("Softmax", False),
    "log_softmax": ("LogSoftmax", False),
    "glu": ("GLU", False),
}


def own_name(s: Site) -> str:
    return s.op.rpartition(".")[2]


def number(value: float, dtype: str) -> float:
    """As an argument for a tensor of this dtype."""
    return value if dtype in FLOATS else bool(value) if dtype == "bool" else int(value)


def _plain(w: Writer, s: Site) -> Term:
    name = own_name(s)
    x = uncast(w, s.tensors[0], TO_FLOAT) if s.op in OF_FLOATS else s.tensors[0]
    updated = w.update(s, name, **s.attributes) if x is s.tensors[0] else None
    return updated or w.call(name, x.term, only=dict(s.attributes))


def _sign(w: Writer, s: Site) -> Term:
    if np.isnan(s.tensors[0].known.value).any():  # PyTorch gives it the sign 0
        return torch.where(s.x.isnan(), s.x, s.x.sign())
    return _plain(w, s)


def _negative(w: Writer, s: Site) -> Term:
    return w.update(s, "neg") or w.pick(-s.x, w.call("neg", s.x), torch.negative(s.x))


def _logical_not(w: Writer, s: Site) -> Term:
    if s.dtype == "bool" and w.coin():
        return Term(f"~{s.x:tight}", is_infix=True)
    return w.update(s, "logical_not") or w.cast(w.call("logical_not", s.x), "bool", s.dtype)


def _clip(w: Writer, s: Site) -> Term:
    low, high = (number(s[end], s.dtype) for end in ("min", "max"))
    if s.dtype in FLOATS and low < high and w.odd():
        return activation(w, s, "hardtanh", min_val=low, max_val=high)
    if math.isinf(high) or w.odd():
        raised = w.call("clamp_min", s.x, low)
        return raised if high == math.inf else w.call("clamp_max", raised, high)
    return w.update(s, "clamp", low, high) or w.call(
        w.pick("clamp", "clip"), s.x, min=low, max=high
    )


def _astype(w: Writer, s: Site) -> Term:
    dtype = dtype_term(s.dtype)
    if s.dtype == s.first.dtype:
        return s.x.to(dtype, copy=unless(w.coin(), False))
    if not w.odd():
        return w.cast(s.x, s.first.dtype, s.dtype)
    return w.pick(
        s.x.type(dtype),
        s.x.type_as(torch.zeros(1, dtype=dtype)),
        torch.empty_like(s.x, dtype=dtype).copy_(s.x),
    )


def activation(w: Writer, s: Site, name: str, **named: Any) -> Term:
    kind, has_in_place = ACTIVATIONS[name]
    in_place: dict[str, Any] = {"inplace": True} if has_in_place and w.overwrites(s) else {}
    if w.takes_module():
        return w.module(kind, **named, **in_place)(s.x)
    if name == "gelu":  # it takes no attribute by position
        return F.gelu(s.x, **named)
    return w.functional(name, s.x, **named, **in_place)


def _activation(name: str = "", **renamed: str) -> Rule:
    """`renamed` has PyTorch's name for some attributes."""
    return lambda w, s: activation(
        w, s, name or own_name(s), **{renamed.get(key, key): x for key, x in s.attributes.items()}
    )


def _softmax(w: Writer, s: Site) -> Term:
    if w.coin():
        return w.call(own_name(s), s.x, dim=s["axis"])
    return activation(w, s, own_name(s), dim=s["axis"])


def _dropout(w: Writer, s: Site) -> list[Term]:
    rate = min(max(s["rate"], 0.0), 1.0)
    layer = w.module("Dropout", rate)(s.x) if w.takes_module() else None
    return [layer or F.dropout(s.x, rate, training=False), torch.ones_like(s.x)]


def _prelu(w: Writer, s: Site) -> Term:
    slope, axis = s.tensors[1], s["axis"] % s.first.rank
    layer = (
        w.module("PReLU", slope.type.size, weights={"weight": slope})
        if w.takes_module(slope)
        else None
    )

    def apply(x: Term) -> Term:
        return layer(x) if layer else F.prelu(x, slope.term)

    if axis == 1 or slope.type.size == 1:
        return apply(s.x)
    return apply(s.x[None])[0] if axis == 0 else apply(s.x.movedim(axis, 1)).movedim(1, axis)


RULES: dict[str, Rule] = {
    **dict.fromkeys((*OF_FLOATS, *OTHERS), _plain),
    **dict.fromkeys(
        ("isnan", "isinf", "isfinite", "torch.signbit"), lambda w, s: w.call(own_name(s), s.x)
    ),
    **dict.fromkeys(
        ("torch.i1", "torch.ndtr", "torch.entr"),
        lambda _, s: getattr(torch.special, own_name(s))(s.x),
    ),
    **{
        f"nn.{name}": _activation()
        for name in ("relu", "relu6", "selu", "silu", "gelu", "softplus")
    },
    **{
        f"torch.{name}": _activation()
        for name in (
            *("elu", "celu", "mish", "hardsigmoid", "hardswish", "threshold", "softsign"),
            *("softshrink", "hardshrink", "tanhshrink", "logsigmoid", "glu"),
        )
    },
    "nn.gelu_tanh": lambda w, s: activation(w, s, "gelu", approximate="tanh"),
    "nn.leakyrelu": _activation("leaky_relu", alpha="negative_slope"),
    **dict.fromkeys(("nn.softmax", "nn.log_softmax"), _softmax),
    "nn.dropout": _dropout,
    "nn.prelu": _prelu,
    "sign": _sign,
    "negative": _negative,
    "logical_not": _logical_not,
    "clip": _clip,
    "astype": _astype,
}
