"""The blocks of a transformer, and small programs with the structure that serving one needs."""

import contextlib
from collections.abc import Sequence

import numpy as np

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from ...graph.operators.sizes import Size, axis_size
from ...graph.operators.structure import CALL_KINDS, sample_nesting
from ...graph.tensors import FLOAT8, IEEE_FLOATS, NUMBERS, Draw, Leaf, TensorType
from .draft import Draft
from .growth import Style, add_operator
from .motifs import ACTIVATIONS, Motif

__all__ = []  # internal

# Equal sizes share a symbol, so a past length is never that of a batch or of the new tokens.
LENGTHS, PAST_LENGTHS, BATCHES = (1, 3, 3, 5), (4, 6, 7), (1, 1, 2)
# TVM's attention fails on shared heads, a window or a grown cache, and its fusion on a range with a
# symbolic start. That hides the rest of a block, so most blocks spell these out.
NATIVE_SHARE = 0.1


def _hidden(draft: Draft, shape: Sequence[int], dtype: str, axes: Sequence[int]) -> Value:
    """An input with a symbol for each of these axes."""
    symbols = tuple(f"n{size}" if at in axes else None for at, size in enumerate(shape))
    leaf = Leaf(TensorType(tuple(shape), dtype), draw=Draw(-1, 1), symbols=symbols if axes else ())
    return draft.leaf(leaf, constant=False)


def _tokens(draft: Draft, features: Sequence[int], dtype: str) -> Value:
    """[batch, position, *features], mostly of any length."""
    sampler = draft.sampler
    shape = sampler.choice(BATCHES), sampler.choice(LENGTHS), *features
    return _hidden(draft, shape, dtype, sampler.choice([(1,), (1,), (1,), (0, 1), ()]))


def _symbolic(draft: Draft, x: Value) -> Value:
    """`x`, with at least one size hidden."""
    if draft.is_symbolic(x):
        return x
    axis = draft.sampler.integer(0, x.rank - 1)
    symbols = [f"n{size}" if at == axis else None for at, size in enumerate(x.shape)]
    return draft.apply("match_cast", x, symbols=symbols)


def _reshaped(draft: Draft, x: Value, *shape: Size) -> Value:
    op = "dynamic_reshape" if draft.sampler.coin(0.1) else "symbolic_reshape"
    return draft.apply(op, x, shape=shape)


def _linear(draft: Draft, x: Value, columns: int) -> Value:
    """Small weights keep a softmax from saturating and sums from overflowing."""
    reach = x.shape[-1] ** -0.5
    leaf = Leaf(TensorType((x.shape[-1], columns), x.dtype), draw=Draw(-reach, reach))
    return draft.apply("matmul", x, draft.leaf(leaf, constant=draft.sampler.coin()))


def _norm(draft: Draft, x: Value) -> Value:
    scale = draft.parameter(x.shape[-1:], x.dtype, draw=Draw(0.5, 1.5))
    if draft.sampler.coin(0.7):
        return draft.apply("nn.rms_norm", x, scale, axes=[-1])
    return draft.apply("nn.layer_norm", x, scale, draft.operand(x.shape[-1:], x.dtype), axes=[-1])


def _positions_from(draft: Draft, x: Value, other: Value, *, ends_there: bool = False) -> Value:
    """One for each token of `x`. They start at the length of `other`, or end there."""
    if draft.sampler.coin(NATIVE_SHARE):
        start, end = ("b1-a1", "b1") if ends_there else ("b1", "b1+a1")
        return draft.apply("arange", x, other, start=start, end=end)

    def length(y: Value) -> Value:
        return draft.apply("take", draft.apply("shape_of", y), draft.constant([1], "int64"), axis=0)

    start = draft.apply("subtract", length(other), length(x)) if ends_there else length(other)
    return draft.apply("add", draft.apply("arange", x, end="a1"), start)


def _rotary(draft: Draft, past: Value | None, *tensors: Value) -> list[Value]:
    """Turns [batch, position, head, feature] by angles that go on from the end of `past`."""
    x = tensors[0]
    half = x.shape[3] // 2
    if past:
        positions = draft.apply("astype", _positions_from(draft, x, past), dtype=x.dtype)
    else:
        positions = draft.apply("arange", x, end="a1", dtype=x.dtype)
    rates = draft.constant(np.tile(0.25 * 0.1 ** (np.arange(half) / half), 2), x.dtype)
    angles = draft.apply("multiply", _reshaped(draft, positions, "a0", 1, 1), rates)
    cosines, sines = draft.apply("cos", angles), draft.apply("sin", angles)

    def turned(y: Value) -> Value:
        front, back = draft.apply_all("split", y, indices_or_sections=2, axis=3)
        swapped = draft.apply("concat", draft.apply("negative", back), front, axis=3)
        parts = draft.apply("multiply", y, cosines), draft.apply("multiply", swapped, sines)
        return draft.apply("add", *parts)

    return list(map(turned, tensors))


def _past(draft: Draft, new: Value, length: int) -> Value:
    """A cache that `new` can be appended to."""
    shape, symbols = list(new.shape), draft.stretching.symbols_of(new.name, new.type)
    shape[1] = length
    return _hidden(draft, shape, new.dtype, (0, 1) if symbols and symbols[0] else (1,))


def _with_all_heads(draft: Draft, x: Value, heads: int) -> Value:
    count = heads // x.shape[2]
    if count == 1:
        return x
    if draft.sampler.coin():
        return draft.apply("repeat", x, repeats=count, axis=2)
    x = draft.apply("expand_dims", x, axis=3)
    x = draft.apply("symbolic_broadcast_to", x, shape=["a0", "a1", "a2", count, "a4"])
    return _reshaped(draft, x, "a0", "a1", "a2*a3", "a4")


def _mask_bias(draft: Draft, query: Value, key: Value, window: int | None) -> Value:
    """Hides the keys after a query, and those that lie `window` or more before it."""
    rows = _positions_from(draft, query, key, ends_there=True)
    rows, columns = _reshaped(draft, rows, 1, 1, "a0", 1), draft.apply("arange", key, end="a1")
    is_seen = draft.apply("less_equal", columns, rows)
    if window:
        reach = draft.apply("add", columns, draft.constant(window, "int64"))
        is_seen = draft.apply("logical_and", is_seen, draft.apply("less", rows, reach))
    return draft.apply("where", is_seen, *(draft.constant(x, query.dtype) for x in (0, -30)))


def _with_own_length(draft: Draft, x: Value, axis: int) -> Value:
    """With one symbol for the length of a grown cache, since TVM's attention fails on a sum."""
    symbols = list(draft.stretching.symbols_of(x.name, x.type) or [None] * x.rank)
    symbols[axis] = f"n{x.shape[axis]}"
    return draft.apply("match_cast", x, symbols=symbols)


def _attend(draft: Draft, query: Value, key: Value, value: Value, native_share: float) -> Value:
    sampler, has_grown = draft.sampler, key.shape[1] > query.shape[1]
    mask = sampler.choice(["BottomRight", "BottomRight", None])
    window = sampler.integer(1, 4) if mask and sampler.coin(0.3) else None
    if sampler.coin(native_share):
        attributes = {"causal_mask": mask, "window_size": window}
        with contextlib.suppress(InvalidGraphError):  # a form that is avoided is spelled out
            return draft.apply("nn.attention", query, key, value, **attributes)
    key, value = (_with_all_heads(draft, each, query.shape[2]) for each in (key, value))
    is_whole = sampler.coin(0.6)
    if is_whole and not has_grown and not window:
        return draft.apply("nn.attention", query, key, value, causal_mask=mask)
    bias = _mask_bias(draft, query, key, window) if mask else None
    if is_whole:
        if has_grown:
            key, value = (_with_own_length(draft, each, 1) for each in (key, value))
            bias = bias and _with_own_length(draft, bias, 3)
        if bias:
            return draft.apply("nn.attention_bias", query, key, value, bias)
        return draft.apply("nn.attention", query, key, value)
    scores = draft.apply("einsum", query, key, subscripts="bqhd,bkhd->bhqk")
    weights = draft.apply("nn.softmax", draft.apply("add", scores, bias) if bias else scores)
    return draft.apply("einsum", weights, value, subscripts="bhqk,bkhd->bqhd")


def _head_counts(draft: Draft) -> tuple[int, int]:
    """Of the query, and of the key and value."""
    return draft.sampler.choice([(2, 1), (2, 2), (4, 2), (4, 2), (4, 1)])


def _self_attention(draft: Draft, x: Value) -> Value:
    sampler, (heads, shared), width = draft.sampler, _head_counts(draft), 4
    normed = _norm(draft, x)
    query, key, value = (
        _reshaped(draft, _linear(draft, normed, count * width), "a0", "a1", count, width)
        for count in (heads, shared, shared)
    )
    length = sampler.choice(PAST_LENGTHS)
    pasts = [_past(draft, each, length) for each in (key, value)] if sampler.coin(0.7) else []
    if sampler.coin(0.6):
        query, key = _rotary(draft, pasts[0] if pasts else None, query, key)
    if pasts:
        pairs = zip(pasts, (key, value), strict=True)
        key, value = (draft.apply("concat", *pair, axis=1) for pair in pairs)
    merged = _reshaped(draft, _attend(draft, query, key, value, NATIVE_SHARE), "a0", "a1", "a2*a3")
    return draft.apply("add", x, _linear(draft, merged, x.shape[-1]))


def _gated_mlp(draft: Draft, x: Value) -> Value:
    sampler, normed, width = draft.sampler, _norm(draft, x), draft.sampler.choice([4, 8])
    if sampler.coin():
        both = _linear(draft, normed, 2 * width)
        gate, up = draft.apply_all("split", both, indices_or_sections=2, axis=-1)
    else:
        gate, up = (_linear(draft, normed, width) for _ in range(2))
    gate = draft.apply(sampler.choice(["nn.silu", "nn.gelu", "nn.gelu_tanh"]), gate)
    return draft.apply("add", x, _linear(draft, draft.apply("multiply", gate, up), x.shape[-1]))


def _decoder_block(draft: Draft, _: Style, like: Value) -> None:
    _gated_mlp(draft, _self_attention(draft, _tokens(draft, [8], like.dtype)))


def _cached_attention(draft: Draft, _: Style, like: Value) -> None:
    (heads, shared), length = _head_counts(draft), draft.sampler.choice(PAST_LENGTHS)
    query = _tokens(draft, [heads, 4], like.dtype)
    symbols = draft.stretching.symbols_of(query.name, query.type)
    axes = [at for at, symbol in enumerate(symbols) if symbol]
    news = [_hidden(draft, (*query.shape[:2], shared, 4), like.dtype, axes) for _ in range(2)]
    key, value = (draft.apply("concat", _past(draft, x, length), x, axis=1) for x in news)
    _attend(draft, query, key, value, 3 * NATIVE_SHARE)
    draft.apply_all("tuple", key, value)  # the next step needs them


def _rotary_embedding(draft: Draft, _: Style, like: Value) -> None:
    x = _tokens(draft, [2, 4], like.dtype)
    past = _past(draft, x, draft.sampler.choice(PAST_LENGTHS)) if draft.sampler.coin() else None
    _rotary(draft, past, x)


def _reshaping(draft: Draft, style: Style, x: Value, kind: str) -> None:
    """There and back, so that TVM has to see that the sizes are those of `x` again."""
    x = _symbolic(draft, x)
    y = add_operator(draft, style, f"{kind}_reshape", x)[0]
    y = draft.apply("multiply", y, y) if draft.sampler.coin(0.7) else y
    shape = [axis_size(1, axis) for axis in range(x.rank)]
    y = draft.apply("add", draft.apply(f"{kind}_reshape", y, x, shape=shape), x)
    if draft.sampler.coin(0.3):
        add_operator(draft, style, f"{kind}_broadcast_to", y)


def _positions(draft: Draft, _: Style, x: Value) -> None:
    x = _symbolic(draft, x)
    count = "*".join(axis_size(0, axis) for axis in range(x.rank))
    positions = draft.apply("arange", x, end=count, dtype=x.dtype)
    shape = [axis_size(1, axis) for axis in range(x.rank)]
    draft.apply("add", x, draft.apply("symbolic_reshape", positions, x, shape=shape))


def _branch(draft: Draft, style: Style, x: Value, depth: int = 0) -> Value:
    sampler = draft.sampler
    x = _symbolic(draft, x) if not depth and sampler.coin(0.6) else x
    if sampler.coin():
        test = add_operator(draft, style, "size_greater", x)[0]
    else:
        test = draft.apply("greater", draft.apply("sum", x), draft.constant(0, x.dtype))
    sides = []
    for _ in range(2):
        side = _branch(draft, style, x, 1) if not depth and sampler.coin(0.1) else x
        for _step in range(sampler.choice([0, 1, 1, 1, 2])):
            side = draft.apply(sampler.choice(ACTIVATIONS), side)
        sides.append(side)
    result = draft.apply("if", test, *sides, size=8, inline=True)
    return draft.apply("add", result, x) if sampler.coin() else result


def _nested_tuples(draft: Draft, _: Style, x: Value) -> None:
    sampler = draft.sampler
    others = [draft.operand(x.shape[-1:], x.dtype, constant=0.2) for _ in range(2)]
    items = [draft.apply(sampler.choice(["add", "multiply"]), x, each) for each in others]
    nesting = sample_nesting(sampler, len(items))
    if sampler.coin(0.3):
        results = draft.apply_all("tuple", *items, nesting=nesting)
    else:
        kind = sampler.choice(["tuple", "tuple", *CALL_KINDS[:3]])
        results = draft.apply_all("call", *items, kind=kind, nesting=nesting)
    draft.apply("subtract", *results)


def _updates(draft: Draft, style: Style, x: Value) -> None:
    """`x` is read again afterwards, which shows if it was overwritten."""
    y = x
    for _ in range(draft.sampler.integer(1, 2)):
        y = add_operator(draft, style, "call_tir_inplace", y)[0]
    draft.apply("add", draft.apply("flatten", y), draft.apply("flatten", x))


def _float8_product(draft: Draft, _: Style, x: Value) -> None:
    dtype = draft.sampler.choice(FLOAT8)
    weight = draft.parameter((x.shape[-1], draft.sampler.integer(1, 4)), dtype, draw=Draw(0.1, 2))
    if draft.sampler.coin():
        y = draft.apply("matmul", draft.apply("astype", x, dtype=dtype), weight, out_dtype=x.dtype)
    else:
        y = draft.apply("matmul", x, draft.apply("astype", weight, dtype=x.dtype))
    draft.apply("multiply", y, draft.parameter(y.shape[-1:], x.dtype, draw=Draw(0.5, 2)))


def _float8_cache(draft: Draft, style: Style, x: Value) -> None:
    sampler = draft.sampler
    y = draft.apply("astype", x, dtype=sampler.choice(FLOAT8))
    for _ in range(sampler.integer(1, 2)):
        op = sampler.choice(["concat", "permute_dims", "reshape", "take", "flip", "tile"])
        y = add_operator(draft, style, op, y)[0] if y.rank else y
    draft.apply("astype", y, dtype=x.dtype)


_FUSING = ("FuseOpsByPattern", "CombineParallelMatmul", "DataflowUseInplaceCalls")
_SHAPING = ("BindSymbolicVars", "CanonicalizeBindings", "RemoveRedundantReshape", "FoldConstant")
_BRANCHING = ("BindSymbolicVars", "ConvertToDataflow", "EliminateCommonSubexpr")
_TUPLES = ("ExpandTupleArguments", "RemoveUnusedOutputs", "CanonicalizeBindings")
# In 16 bits, the bounds of so deep a graph leave little to check.
_DEEP = ("float32",)
TRANSFORMER_MOTIFS = {
    "decoder block": Motif(_decoder_block, [*_FUSING, "BindSymbolicVars"], dtypes=_DEEP),
    "self-attention": Motif(
        lambda draft, _, x: _self_attention(draft, _tokens(draft, [8], x.dtype)),
        _FUSING,
        dtypes=_DEEP,
    ),
    "gated MLP": Motif(
        lambda draft, _, x: _gated_mlp(draft, _tokens(draft, [8], x.dtype)), _FUSING, dtypes=_DEEP
    ),
    "cached attention": Motif(_cached_attention, ["BindSymbolicVars"], dtypes=IEEE_FLOATS),
    "rotary embedding": Motif(_rotary_embedding, _SHAPING, dtypes=IEEE_FLOATS),
    "symbolic reshapes": Motif(
        lambda draft, style, x: _reshaping(draft, style, x, "symbolic"), _SHAPING, dtypes=NUMBERS
    ),
    "run-time shapes": Motif(
        lambda draft, style, x: _reshaping(draft, style, x, "dynamic"),
        # After CanonicalizeBindings these shapes no longer compile, so that is left to chance.
        ["BindSymbolicVars", "RemoveRedundantReshape", "FoldConstant", "DecomposeOpsForInference"],
        dtypes=NUMBERS,
    ),
    "positions": Motif(_positions, _SHAPING, dtypes=(*IEEE_FLOATS, "int32", "int64")),
    "branch in line": Motif(_branch, _BRANCHING),
    "nested tuples": Motif(_nested_tuples, [*_TUPLES, "InlinePrivateFunctions"], dtypes=NUMBERS),
    "updates in place": Motif(
        _updates, ["DataflowUseInplaceCalls", "EliminateCommonSubexpr"], dtypes=NUMBERS
    ),
    "float8 product": Motif(_float8_product, ["FoldConstant"], dtypes=("float32", "float16")),
    "float8 cache": Motif(_float8_cache, ["FoldConstant"], dtypes=IEEE_FLOATS),
}
