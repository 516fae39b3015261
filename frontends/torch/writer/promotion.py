"""PyTorch's type promotion, by which a written program can do without some casts."""

from collections.abc import Mapping, Sequence
from functools import reduce

from ....graph.tensors import FLOATS, SIGNED, TensorType
from .site import Tensor
from .writer import Writer

__all__ = []  # internal

PROMOTED = (*FLOATS, *SIGNED, "uint8", "bool")


def _category(dtype: str) -> int:
    return 2 if dtype in FLOATS else int(dtype != "bool")


def _promote(one: str, other: str) -> str:
    if _category(one) != _category(other):
        return max(one, other, key=_category)
    widest = {frozenset({"uint8", "int8"}): "int16", frozenset({"float16", "bfloat16"}): "float32"}
    order = ("bool", "uint8", *SIGNED, "bfloat16", "float16", "float32", "float64")
    return widest.get(frozenset({one, other})) or max(one, other, key=order.index)


def result_dtype(tensors: Sequence[TensorType], numbers: Sequence[float] = ()) -> str:
    """Tensors of rank 0, and then numbers, count only if they are of a higher category."""
    ranks = (
        [each.dtype for each in tensors if each.rank],
        [each.dtype for each in tensors if not each.rank],
        ["float32" if isinstance(each, float) else "int64" for each in numbers],
    )
    return max((reduce(_promote, dtypes) for dtypes in ranks if dtypes), key=_category)


def as_float(dtype: str) -> str:
    """What a function of floats, or a true division, makes of it."""
    return dtype if dtype in FLOATS else "float32"


def before_cast(w: Writer, tensor: Tensor) -> Tensor | None:
    """What it was cast from, if the cast may be left to promotion."""
    site = w.source_of(tensor, "astype")
    if site is None or w.odd():
        return None
    source = site.tensors[0]
    is_promoted = source.type.dtype in PROMOTED and source.type.dtype != tensor.type.dtype
    return source if is_promoted else None


def uncast(w: Writer, tensor: Tensor, dtype_from: Mapping[str, str]) -> Tensor:
    """The operand of a function that gives these dtypes for those of its operand."""
    source = before_cast(w, tensor)
    if source is None or dtype_from.get(source.type.dtype) != tensor.type.dtype:
        return tensor
    w.spare(tensor)
    return source


TO_FLOAT = {dtype: as_float(dtype) for dtype in PROMOTED}
TO_LONG = {dtype: "int64" for dtype in PROMOTED if dtype not in FLOATS}
