"""Seeded inputs for a model that came without any."""

import math
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import onnx

from ....graph.errors import require
from .layout import Specimen, Value

__all__ = []  # internal

# Tried in turn: a range for floats, and one for integers.
RANGES = (((-2, 2), (1, 6)), ((0.1, 0.9), (0, 2)), ((0.1, 0.9), (1, 2)), ((0.1, 0.9), (0, 1)))
# For the open axes after the first, where windows or strides do not fit the size that was asked.
IMAGE_SIZES = (32, 224)
MOST_ELEMENTS = 2**26


def drawn_inputs(specimen: Specimen, unknown_size: int, seed: int) -> Iterator[dict[str, Value]]:
    needed = specimen.needed_inputs
    first = [_shape(each, unknown_size, unknown_size) for each in needed]
    require(_is_drawable(first), "its inputs are too large to draw; store some in test_data_set_0")
    larger = [[_shape(each, unknown_size, size) for each in needed] for size in IMAGE_SIZES]
    for shapes in (first, *(each for each in larger if each != first and _is_drawable(each))):
        for ranges in RANGES:
            yield {
                each.name: _draw(each, shape, ranges, seed)
                for each, shape in zip(needed, shapes, strict=True)
            }


def has_open_axes(specimen: Specimen) -> bool:
    return any(_shape(each, 1, 1) != _shape(each, 2, 2) for each in specimen.needed_inputs)


def _is_drawable(shapes: Sequence[Sequence[int]]) -> bool:
    # NumPy also refuses an empty array whose other sizes are huge.
    return sum(math.prod(max(size, 1) for size in shape) for shape in shapes) <= MOST_ELEMENTS


def _shape(declared: onnx.ValueInfoProto, batch: int, other: int) -> list[int]:
    tensor = declared.type.tensor_type
    require(
        tensor.HasField("shape"),
        f"input {declared.name!r} is no tensor of known rank; store one in test_data_set_0",
    )
    return [
        axis.dim_value
        if axis.HasField("dim_value") and axis.dim_value >= 0
        else (other if position else batch)
        for position, axis in enumerate(tensor.shape.dim)
    ]


def _draw(
    declared: onnx.ValueInfoProto,
    shape: Sequence[int],
    ranges: tuple[tuple[float, float], ...],
    seed: int,
) -> np.ndarray:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
    random = np.random.default_rng([seed, zlib.crc32(declared.name.encode())])
    if "float" in dtype.name:
        return np.asarray(random.uniform(*ranges[0], shape)).astype(dtype)
    low, high = (0, 2) if dtype.kind == "b" else map(int, ranges[1])
    whole = np.asarray(random.integers(low, high, shape))
    return (whole.astype(str) if dtype.kind == "O" else whole).astype(dtype)
