"""Rules for matrix products and attention."""

import math
import string
from dataclasses import replace

import numpy as np

from ....graph.operators.attention import seen_keys
from ....graph.operators.einsum import ELLIPSIS, equation_of
from ....graph.operators.matrix import SUBSCRIPTS
from ....graph.tensors import FLOATS, UNSIGNED
from .activations import softmax
from .elementwise import multiply
from .shapes import expand, gather, reshape, transpose, unsqueeze
from .site import Rule, Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal

BYTES = ("int8", "uint8")
HEADS_FIRST = (0, 2, 1, 3)


def gemm(w: Writer, s: Site, addend: Value | None = None) -> Value:
    """The right operand must be a matrix. `addend` must broadcast to the matrix of the result."""
    left, right = (w.cast(each, s.dtype) for each in s.operands)
    rows, flipped = math.prod(left.shape[:-1]), [False, s.op == "nn.dense"]
    operands = [reshape(w, left, (rows, left.shape[-1])), right]
    for at in (0, 1):
        if w.odd():
            operands[at], flipped[at] = transpose(w, operands[at], (1, 0)), not flipped[at]
    alpha = beta = 1.0
    # Doubling and halving are exact. Small sums of integers stay exact even if taken in floats.
    if w.odd(1.5) and s.dtype not in UNSIGNED and s.is_tame and s.magnitude() < 2**14:
        at, (factor, alpha) = w.pick(0, 1), w.pick((2, 0.5), (2, 0.5), (-1, -1.0))
        operands[at] = w.with_number("Mul", operands[at], factor)
    if addend and s.dtype in FLOATS and w.odd():
        addend, beta = w.add("Neg", addend), -1.0
    if not addend and (w.opset < 11 or w.odd(0.5)):
        beta = w.pick(1.0, 0.0)
        addend = w.constant(np.full(w.pick((), (1,), s.shape[-1:]), 1 - beta), s.dtype)
    attributes = {"alpha": alpha, "beta": beta, "transA": +flipped[0], "transB": +flipped[1]}
    result = w.add("Gemm", *operands, addend, shape=(rows, s.shape[-1]), **attributes)
    return reshape(w, result, s.shape)


def _product(w: Writer, s: Site) -> Value:
    left, right = s.operands
    is_bytes = left.dtype in BYTES and s.dtype not in FLOATS and w.coin(0.7)
    # A sum of this many products of bytes fits the int32 in which MatMulInteger adds them.
    is_bytes = is_bytes and left.shape[-1] < 2**15
    if right.rank == 2 and not is_bytes and (w.coin() if left.rank == 2 else w.odd(0.5)):
        return gemm(w, s)
    if s.op == "nn.dense":
        right = transpose(w, right, (1, 0))
    if is_bytes:
        zeros = [w.scalar(0, left.dtype) if w.odd() else None for _ in range(2)]
        result = w.add("MatMulInteger", left, right, *zeros, shape=s.shape, result="int32")
        return w.cast(result, s.dtype)
    left, right = w.cast(left, s.dtype), w.cast(right, s.dtype)
    if right.rank == 2 and w.has("Einsum") and w.odd(0.3):
        return w.add("Einsum", left, right, shape=s.shape, equation="...i,ij->...j")
    return w.add("MatMul", left, right, shape=s.shape)


def _any_einsum(w: Writer, s: Site) -> Value:
    """ONNX has only small letters, broadcasts no letter, and needs ellipses of one length."""
    subscripts = s["subscripts"]
    equation = equation_of(subscripts, [each.shape for each in s.operands])
    pairs = list(zip(s.operands, equation.terms, strict=True))
    operands = [expand(w, x, equation.shape_of(term)) for x, term in pairs]
    given = zip(subscripts.partition("->")[0].split(","), equation.terms, strict=True)
    lengths = {len(term) - len(text) for text, term in given if ELLIPSIS in text}
    if subscripts != subscripts.lower() or len(lengths) > 1 or w.odd():
        small = dict(zip(map(ord, equation.sizes), string.ascii_lowercase, strict=False))
        subscripts = f"{','.join(equation.terms)}->{equation.result}".translate(small)
    return w.add("Einsum", *operands, shape=s.shape, equation=subscripts or "->")


def _einsum(w: Writer, s: Site) -> Value:
    equation = s["subscripts"]
    parsed = equation_of(equation, [each.shape for each in s.operands])
    is_whole = [x.shape for x in s.operands] == list(map(parsed.shape_of, parsed.terms))
    if equation not in SUBSCRIPTS or not is_whole:
        return _any_einsum(w, s)
    given, made = equation.split("->")
    if made == "".join(sorted(x for x in given if given.count(x) == 1 and x != ",")) and w.coin():
        equation = given  # the result has the letters that occur once, in order
    elif w.odd():
        equation = equation.replace("b", "...")
    if w.odd():
        equation = equation.replace(",", ", ").replace("->", " -> ")
    return w.add("Einsum", *s.operands, shape=s.shape, equation=equation)


def _outer(w: Writer, s: Site) -> Value:
    if s.dtype in FLOATS and w.has("Einsum") and w.coin(0.3):
        return w.add("Einsum", *s.operands, shape=s.shape, equation="i,j->ij")
    return multiply(w, unsqueeze(w, s.x, [1]), s.operands[1])


def _seen(s: Site) -> np.ndarray | None:
    """Which keys each query sees."""
    queries, keys = s.x.shape[1], s.operands[1].shape[1]
    return seen_keys(s.attributes, queries, keys) if s["causal_mask"] else None


def _with_all_heads(w: Writer, s: Site) -> Site:
    def repeated(x: Value) -> Value:
        heads, own = s.x.shape[2], x.shape[2]
        if own == heads:
            return x
        return gather(w, x, w.constant(np.arange(own).repeat(heads // own), "int64"), 2)

    return replace(s, operands=[s.x, *map(repeated, s.operands[1:3]), *s.operands[3:]])


def _additive(w: Writer, seen: np.ndarray, dtype: str) -> Value:
    return w.constant(np.where(seen, 0, -np.inf), dtype)


def _fused_attention(w: Writer, s: Site) -> Value:
    (batch, queries, heads, _), keys = s.x.shape, s.operands[1].shape[1]
    mask = s.operands[3] if s.operands[3:] else None
    seen, is_causal = _seen(s), s["causal_mask"] == "TopLeft" and not w.odd()
    if mask:  # a short last axis would be padded, not broadcast
        mask = expand(w, mask, (*mask.shape[:2], queries, keys))
    if seen is not None and not is_causal:
        hidden = _additive(w, seen, s.dtype)
        mask = w.add("Add", mask, hidden) if mask else w.pick(hidden, w.constant(seen, "bool"))
    attend = {"scale": s["scale"], "is_causal": +is_causal}
    if w.coin():
        operands = [transpose(w, each, HEADS_FIRST) for each in s.operands[:3]]
        shape = (batch, heads, queries, s.shape[3])
        return transpose(w, w.add("Attention", *operands, mask, shape=shape, **attend), HEADS_FIRST)
    # Attention's shape inference takes a size that it does not know for 0, so these are stored.
    shapes = [(*x.shape[:2], math.prod(x.shape[2:])) for x in s.operands[:3]]
    operands = [
        w.add("Reshape", x, w.stored(np.array(shape, "int64")), shape=shape)
        for x, shape in zip(s.operands, shapes, strict=False)
    ]
    attend |= {"q_num_heads": heads, "kv_num_heads": s.operands[1].shape[2]}
    shape = (batch, queries, heads * s.shape[3])
    return reshape(w, w.add("Attention", *operands, mask, shape=shape, **attend), s.shape)


def _attention(w: Writer, s: Site) -> Value:
    # Attention scales by a float32 square root of its scale.
    fits = s.dtype != "float64" and all(s.shape) and (s["scale"] is None or s["scale"] > 0)
    if fits and w.has("Attention") and w.coin(0.6):
        is_alike = s.operands[1].shape[2] == s.operands[2].shape[2]
        return _fused_attention(w, s if is_alike else _with_all_heads(w, s))
    s = _with_all_heads(w, s)
    (batch, queries, heads, features), keys = s.x.shape, s.operands[1].shape[1]
    query, key = transpose(w, s.x, HEADS_FIRST), transpose(w, s.operands[1], (0, 2, 3, 1))
    scores = w.add("MatMul", query, key, shape=(batch, heads, queries, keys))
    if s["scale"] is None and w.coin():
        scores = w.with_number("Div", scores, math.sqrt(features))
    else:
        scores = w.with_number("Mul", scores, features**-0.5 if s["scale"] is None else s["scale"])
    if s.operands[3:]:
        scores = w.add("Add", scores, s.operands[3])
    if (seen := _seen(s)) is not None:
        if w.coin():
            scores = w.add("Add", scores, _additive(w, seen, s.dtype))
        else:
            scores = w.where(w.constant(seen, "bool"), scores, w.scalar(-math.inf, s.dtype))
    value, shape = transpose(w, s.operands[2], HEADS_FIRST), (batch, heads, queries, s.shape[3])
    return transpose(w, w.add("MatMul", softmax(w, scores, -1), value, shape=shape), HEADS_FIRST)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("matmul", "nn.dense"), _product),
    **dict.fromkeys(("nn.attention", "nn.attention_bias"), _attention),
    "einsum": _einsum,
    "outer": _outer,
}
