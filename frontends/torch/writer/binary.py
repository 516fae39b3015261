"""Rules for elementwise functions of several tensors, with Python numbers and type promotion."""

from typing import Any

import numpy as np

from ....graph.tensors import FLOATS
from . import convolution, matrix
from .elementwise import own_name
from .promotion import as_float, before_cast, result_dtype
from .site import Site, Tensor
from .terms import Term, dtype_term, infix, torch, unless
from .writer import Rule, Writer

__all__ = []  # internal

# Each has a method, an in-place method, and this sign.
SIGNS = {
    "add": ("add", "+"),
    "subtract": ("sub", "-"),
    "multiply": ("mul", "*"),
    "divide": ("div", "/"),
    "power": ("pow", "**"),
    "floor_mod": ("remainder", "%"),
    "floor_divide": ("floor_divide", "//"),
    "mod": ("fmod", ""),
    "equal": ("eq", "=="),
    "not_equal": ("ne", "!="),
    "less": ("lt", "<"),
    "less_equal": ("le", "<="),
    "greater": ("gt", ">"),
    "greater_equal": ("ge", ">="),
    "bitwise_and": ("bitwise_and", "&"),
    "bitwise_or": ("bitwise_or", "|"),
    "bitwise_xor": ("bitwise_xor", "^"),
    "left_shift": ("bitwise_left_shift", "<<"),
    "right_shift": ("bitwise_right_shift", ">>"),
}
# These take only tensors. By the method's name: whether there is an in-place one.
OF_TENSORS = {
    **dict.fromkeys(("atan2", "hypot", "copysign", "xlogy", "gcd", "lerp", "clamp"), True),
    **dict.fromkeys(("maximum", "minimum", "fmax", "fmin", "logaddexp", "heaviside"), False),
}


def _number(w: Writer, tensor: Tensor, other: Tensor) -> Any:
    """The Python number for a constant, or `None`. A whole one is mostly written as an integer."""
    value = tensor.scalar
    if value is None or tensor.type.rank > other.type.rank or w.odd():
        return None
    is_whole = isinstance(value, float) and value.is_integer() and 0 < abs(value) < 2**24
    return int(value) if is_whole and not w.coin(0.3) else value


def _sign(s: Site) -> str:
    """Empty if there is none. That of a division never truncates."""
    return "" if s.op == "divide" and s.dtype not in FLOATS else SIGNS[s.op][1]


def _promoted(w: Writer, s: Site, *, takes_numbers: bool) -> list[Any]:
    """Both operands, of which one may be a number, or a tensor as it was before its cast."""
    left, right = s.tensors
    numbers = [None, _number(w, right, left) if takes_numbers else None]
    if takes_numbers and numbers[1] is None and _sign(s):
        numbers[0] = _number(w, left, right)
    if s.op == "power" and s.dtype not in FLOATS and (numbers[1] or 0) < 0:
        numbers[1] = None  # PyTorch refuses it as a number
    tensors = [x for x, value in zip(s.tensors, numbers, strict=True) if value is None]
    listed = [value for value in numbers if value is not None]
    sources = [before_cast(w, each) or each for each in tensors]
    if s.op not in ("add", "multiply") and any(x.type.dtype == "bool" for x in sources):
        sources = tensors  # most others refuse a bool
    for written in (listed, [float(x) if left.type.dtype in FLOATS else x for x in listed]):
        dtype = result_dtype([each.type for each in sources], written) if sources != tensors else ""
        is_true_division = s.op == "divide" and s.dtype in FLOATS
        if dtype and (as_float(dtype) if is_true_division else dtype) == left.type.dtype:
            for each in tensors:
                w.spare(each)
            s.may_overwrite &= sources[0] is left
            tensors, listed = sources, written
            break
    return [tensors.pop(0).term if value is None else listed[0] for value in numbers]


def _arithmetic(w: Writer, s: Site) -> Term:
    name, sign = SIGNS[s.op][0], _sign(s)
    if s.op == "floor_divide" and any(np.isinf(x.known.value).any() for x in s.tensors):
        return (s.x / s.operands[1]).floor()  # as in Python, 1 // -inf is -1, and inf // 1 is NaN
    if s.op == "add" and (biased := _with_bias(w, s, -1)):
        return biased
    left, right = _promoted(w, s, takes_numbers=True)
    if not isinstance(left, Term):
        return infix(left, sign, right)
    only = {}
    if s.op == "divide" and s.dtype not in FLOATS:
        only = {"rounding_mode": "trunc"}
    elif s.op == "floor_divide" and w.coin(0.3):
        name, only, sign = "div", {"rounding_mode": "floor"}, ""
    if updated := w.update(s, name, right, **only) if left is s.x else None:
        return updated
    if sign and not w.coin():
        return infix(left, sign, right)
    if s.op in ("add", "multiply") and w.odd(w.style.in_place):
        out = torch.empty(0, dtype=dtype_term(s.dtype))
        return getattr(torch, name)(left, right, out=out)
    return w.call(name, left, right, only=only)


def _of_tensors(w: Writer, s: Site) -> Term:
    name = "logaddexp" if s.op == "log_add_exp" else own_name(s)
    operands = s.operands
    if name in ("maximum", "minimum"):
        bound = _number(w, s.tensors[1], s.tensors[0])
        if bound is not None and not np.isnan(bound):
            ends = {"min" if name == "maximum" else "max": bound}
            return w.update(s, "clamp", **ends) or w.call("clamp", s.x, only=ends)
        operands = _promoted(w, s, takes_numbers=False)
        return w.call(w.pick(name, name[:3]), *operands)
    updated = w.update(s, name, *operands[1:]) if OF_TENSORS[name] else None
    return updated or w.call(name, *operands)


def _scaled(w: Writer, s: Site) -> Term:
    name, only = own_name(s), {key: unless(value, 1) for key, value in s.attributes.items()}
    if name == "rsub":
        return torch.rsub(*s.operands, **only)
    return w.update(s, name, *s.operands[1:], **only) or w.call(name, *s.operands, only=only)


def _logical(w: Writer, s: Site) -> Term:
    if s.dtype == "bool" and w.coin():
        return infix(s.x, SIGNS[s.op.replace("logical", "bitwise")][1], s.operands[1])
    updated = w.update(s, s.op, s.operands[1])
    return updated or w.cast(w.call(s.op, *s.operands), "bool", s.dtype)


def _where(w: Writer, s: Site) -> Term:
    test, left, right = s.tensors
    fill, other = _number(w, left, right), _number(w, right, left)
    if fill is not None and right.type.shape == s.shape and w.coin():
        if w.odd(2):
            return right.term.clone().masked_fill_(test.term, fill)
        return w.call("masked_fill", right.term, test.term, fill)
    if fill is not None or other is not None:
        sides = (left.term, other) if fill is None else (fill, right.term)
        return torch.where(test.term, *sides)
    return left.term.where(test.term, right.term) if w.odd() else torch.where(*s.operands)


def _with_bias(w: Writer, s: Site, axis: int) -> Term | None:
    """As one layer, if the first operand comes from a product along whose channels this adds."""
    product, bias = s.tensors
    site = w.source_of(product, *matrix.BIASED, *convolution.RULES)
    if site is None or not s.first.rank or bias.type.shape != (s.first.shape[axis],) or w.odd():
        return None
    family = matrix if site.op in matrix.BIASED else convolution
    if site.dtype != s.dtype or axis % s.first.rank != family.channel_axis(site):
        return None
    w.spare(product)
    return family.layer(w, site, bias)


def _bias_add(w: Writer, s: Site) -> Term:
    bias = _along(s, s.tensors[1], s.operands[1])
    return _with_bias(w, s, s["axis"]) or w.update(s, "add", bias) or s.x + bias


def _in_place_kernel(w: Writer, s: Site) -> list[Term]:
    a, b, c = s.operands
    old = w.let(a + b)
    kept = [w.let(old.clone())] if s["keeps_old"] else []
    return [getattr(old, f"{SIGNS[s['update']][0]}_")(c), *kept]


def _along(s: Site, tensor: Tensor, x: Term) -> Term:
    trailing = (None,) * (s.first.rank - 1 - s["axis"] % s.first.rank)
    return x[(slice(None), *trailing)] if tensor.type.rank and trailing else x


def _quantize(w: Writer, s: Site) -> Term:
    scale, zero = (_along(s, each, w.converted(each, "float32")) for each in s.tensors[1:])
    limits = np.iinfo(s["out_dtype"])
    whole = torch.round(w.converted(s.tensors[0], "float32") / scale) + zero
    return w.cast(whole.clamp(int(limits.min), int(limits.max)), "float32", s.dtype)


def _dequantize(w: Writer, s: Site) -> Term:
    scale, zero = (_along(s, each, w.converted(each, "float32")) for each in s.tensors[1:])
    return w.cast((w.converted(s.tensors[0], "float32") - zero) * scale, "float32", s.dtype)


RULES: dict[str, Rule] = {
    **dict.fromkeys(SIGNS, _arithmetic),
    **dict.fromkeys(("atan2", "maximum", "minimum", "log_add_exp"), _of_tensors),
    **{
        f"torch.{name}": _of_tensors
        for name in (
            "hypot",
            "copysign",
            "xlogy",
            "gcd",
            "lerp",
            "clamp",
            "fmax",
            "fmin",
            "heaviside",
        )
    },
    **{f"torch.{name}": _scaled for name in ("add", "sub", "rsub", "addcmul", "addcdiv")},
    **{f"logical_{name}": _logical for name in ("and", "or", "xor")},
    "torch.isin": lambda _, s: torch.isin(*s.operands),
    "where": _where,
    "nn.bias_add": _bias_add,
    "call_tir_inplace": _in_place_kernel,
    "quantize": _quantize,
    "dequantize": _dequantize,
}
