"""Sub-graphs that a GPU's schedule rules and library kernels take, at the sizes that they split."""

from collections.abc import Sequence

from ...graph.builder import Value
from ...graph.tensors import FLOATS, NUMBERS, Leaf, TensorType
from .draft import Draft
from .growth import LONG_SIZES, Style, add_operator, with_symbols
from .motifs import ACTIVATIONS, Motif

__all__ = []  # internal

TILES = (1, 2, 7, 16, 17, 31, 32, 33, 64, 65)
REDUCTIONS = (
    *("sum", "mean", "max", "min", "prod", "variance", "argmax", "argmin", "nn.softmax"),
    *("nn.log_softmax", "nn.layer_norm", "nn.rms_norm"),
)


def _tensor(draft: Draft, style: Style, shape: Sequence[int], dtype: str) -> Value:
    leaf = Leaf(TensorType(tuple(shape), dtype))
    is_symbolic = draft.sampler.coin(max(style.symbolic, 0.15))
    return draft.leaf(with_symbols(draft, leaf) if is_symbolic else leaf, constant=False)


def _long(draft: Draft, style: Style, dtype: str) -> Value:
    sampler = draft.sampler
    shape = [sampler.choice([1, 1, 2, 3, 4]) for _ in range(sampler.integer(0, 2))]
    position = len(shape) if sampler.coin(0.7) else sampler.integer(0, len(shape))
    shape.insert(position, sampler.choice(LONG_SIZES))
    return _tensor(draft, style, shape, dtype)


def _product(draft: Draft, x: Value, columns: int, out_dtype: str | None = None) -> None:
    sampler = draft.sampler
    is_turned = sampler.coin()
    weight = draft.operand((x.shape[-1], columns)[:: -1 if is_turned else 1], x.dtype, constant=0.2)
    weight = draft.apply("permute_dims", weight) if is_turned else weight
    y = draft.apply("matmul", x, weight, out_dtype=out_dtype)
    y = draft.apply("add", y, draft.operand([columns], y.dtype)) if sampler.coin(0.4) else y
    if y.dtype in FLOATS and sampler.coin(0.3):
        draft.apply(sampler.choice(ACTIVATIONS), y)


def _tiled_product(draft: Draft, style: Style, like: Value) -> None:
    rows, inner, columns = (draft.sampler.choice(TILES) for _ in range(3))
    batch = draft.sampler.choice([(), (), (1,), (2,)])
    _product(draft, _tensor(draft, style, (*batch, rows, inner), like.dtype), columns)


def _tensor_core_product(draft: Draft, style: Style, _: Value) -> None:
    """DLight uses them only for sizes over 64."""
    sampler = draft.sampler
    dtype, out_dtype = sampler.choice(
        [("float16", None), ("float16", "float32"), ("int8", "int32")]
    )
    rows, inner, columns = (sampler.choice([65, 80, 96, 128]) for _ in range(3))
    _product(draft, _tensor(draft, style, (rows, inner), dtype), columns, out_dtype)


def _vector_product(draft: Draft, style: Style, like: Value) -> None:
    sampler = draft.sampler
    rows, inner = sampler.choice([(), (1,), (1, 1), (2,), (3, 1)]), sampler.choice(LONG_SIZES[:14])
    _product(draft, _tensor(draft, style, (*rows, inner), like.dtype), sampler.choice(TILES[:8]))


def _blocked_convolution(draft: Draft, style: Style, like: Value) -> None:
    """Adreno keeps channels in textures, four at a time, and tensor cores take sixteen."""
    sampler = draft.sampler
    channels, filters, window = (
        *(sampler.choice([4, 8, 16, 32]) for _ in range(2)),
        sampler.choice([1, 3]),
    )
    x = _tensor(draft, style, (1, channels, 8, 8), like.dtype)
    kernel = draft.operand((filters, channels, window, window), x.dtype)
    y = draft.apply("nn.conv2d", x, kernel, padding=window // 2)
    add_operator(draft, style, sampler.choice(["nn.relu", "add", "nn.max_pool2d", "concat"]), y)


def _long_reduction(draft: Draft, style: Style, like: Value) -> None:
    sampler, x = draft.sampler, _long(draft, style, like.dtype)
    y = add_operator(draft, style, sampler.choice(REDUCTIONS), x)[0]
    if sampler.coin(0.4):  # an epilogue that broadcasts takes other rules than one that does not
        draft.apply(sampler.choice(["add", "multiply"]), y, sampler.choice([x, y]))


def _transposition(draft: Draft, style: Style, like: Value) -> None:
    sampler = draft.sampler
    x = _tensor(draft, style, [sampler.choice(TILES[1:]) for _ in range(2)], like.dtype)
    draft.apply("permute_dims", draft.apply("add", x, x) if sampler.coin() else x)


def _sort_or_scan(draft: Draft, style: Style, like: Value) -> None:
    op = draft.sampler.choice(["sort", "argsort", "topk", "cumsum", "cumsum", "cumprod"])
    add_operator(draft, style, op, _long(draft, style, like.dtype))


_MULTIPLYING = ("DLight.Matmul", "MetaSchedule", "MetaSchedule.Tuned", "StageThroughShared")
_REDUCING = ("DLight.Reduction", "DLight.GeneralReduction", "BindThreads")
GPU_MOTIFS = {
    "tiled product": Motif(_tiled_product, _MULTIPLYING, dtypes=NUMBERS),
    "tensor-core product": Motif(_tensor_core_product, _MULTIPLYING),
    "vector product": Motif(
        _vector_product, ["DLight.GEMV", "DLight.LowBatchGEMV"], dtypes=NUMBERS
    ),
    "blocked convolution": Motif(_blocked_convolution, _MULTIPLYING),
    "long reduction": Motif(_long_reduction, [*_REDUCING, "MetaSchedule"], dtypes=NUMBERS),
    "transposition": Motif(_transposition, ["DLight.Transpose"], dtypes=NUMBERS),
    "sort or scan": Motif(_sort_or_scan, [], dtypes=NUMBERS),
}
