"""What ONNX and PyTorch write as one operator, but our table needs several for."""

from collections.abc import Sequence
from typing import Any

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import InvalidGraphError


def pad_or_crop(
    builder: GraphBuilder, data: Value, widths: Sequence[tuple[int, int]], **attrs: Any
) -> Value:
    """`widths` has a (before, after) pair for each axis. A negative width crops."""
    flat = [width for pair in widths for width in pair]
    crops = min(flat) < 0
    if max(flat) > 0 or not crops:
        data = builder.apply("nn.pad", data, pad_width=[max(0, width) for width in flat], **attrs)
    if not crops:
        return data
    begin = [max(0, -before) for before, _ in widths]
    end = [size + min(0, after) for size, (_, after) in zip(data.shape, widths, strict=True)]
    return builder.apply("strided_slice", data, axes=list(range(data.rank)), begin=begin, end=end)


def resize(builder: GraphBuilder, data: Value, size: Sequence[int], **attrs: Any) -> Value:
    """Resizes the one, two or three axes after the channels."""
    if len(size) == 1:
        image = builder.apply("expand_dims", data, axis=[2])
        return builder.apply("squeeze", resize(builder, image, [1, *size], **attrs), axis=[2])
    if len(size) not in (2, 3):
        raise InvalidGraphError(f"resizing needs rank 3 to 5, not {data.rank}")
    return builder.apply(f"image.resize{len(size)}d", data, size=list(size), **attrs)
