"""Operators that cut axes into tiles, or spread them over a grid."""

import numpy as np

from ..bounded import Bounded
from ..errors import require
from ..tensors import NUMBERS, Shape, TensorType
from .attributes import Attribute, Attributes, at_least, axis_in, integer, one_of
from .entry import Operator, common_dtype, ranks_from
from .movement import mover, resized
from .sampling import Proposal, operand


def _tiled_shape(attributes: Attributes, shape: Shape) -> Shape:
    axis, factor = axis_in(attributes["axis"], len(shape)), attributes["factor"]
    require(all(shape), "cannot lay out an empty tensor")
    return (*resized(shape, axis, -(-shape[axis] // factor)), factor)


def _tile_axis(attributes: Attributes, x: np.ndarray) -> np.ndarray:
    """As NCHW to NCHW4c, with zeros in what the last tile has to spare."""
    axis, factor = attributes["axis"] % x.ndim, attributes["factor"]
    spare = [(0, -size % factor if at == axis else 0) for at, size in enumerate(x.shape)]
    split = np.pad(x, spare).reshape(*x.shape[:axis], -1, factor, *x.shape[axis + 1 :])
    return np.moveaxis(split, axis + 1, -1)


def _shuffled_shape(attributes: Attributes, shape: Shape) -> Shape:
    (*batch, channels, height, width), factor = shape, attributes["upscale_factor"]
    require(channels % factor**2 == 0, f"{factor}² does not divide {channels} channels")
    return (*batch, channels // factor**2, height * factor, width * factor)


def _shuffle_pixels(attributes: Attributes, x: np.ndarray) -> np.ndarray:
    shape, factor = _shuffled_shape(attributes, x.shape), attributes["upscale_factor"]
    split = x.reshape(*shape[:-2], factor, factor, *x.shape[-2:])
    return np.moveaxis(split, (-4, -3), (-3, -1)).reshape(shape)


def _infer_grid(attributes: Attributes, *vectors: TensorType) -> tuple[TensorType, ...]:
    require(2 <= len(vectors) <= 4 and all(each.rank == 1 for each in vectors), "needs 2-4 vectors")
    first, second, *rest = (each.size for each in vectors)
    shape = (first, second, *rest) if attributes["indexing"] == "ij" else (second, first, *rest)
    return (TensorType(shape, common_dtype(*vectors)),) * len(vectors)


def _grid(attributes: Attributes, *vectors: Bounded) -> tuple[Bounded, ...]:
    values = np.meshgrid(*(each.value for each in vectors), indexing=attributes["indexing"])
    errors = np.meshgrid(*(each.error for each in vectors), indexing=attributes["indexing"])
    return tuple(Bounded(*pair, vectors[0].dtype) for pair in zip(values, errors, strict=True))


OPERATORS = [
    mover(
        "layout_transform",
        _tile_axis,
        {"axis": Attribute(integer), "factor": Attribute(at_least(2))},
        lambda sampler, x: {"axis": sampler.axis(x.rank), "factor": sampler.integer(2, 4)},
        shape=_tiled_shape,
        ranks=ranks_from(1),
        dtypes=NUMBERS,
    ),
    mover(
        "nn.pixel_shuffle",
        _shuffle_pixels,
        {"upscale_factor": Attribute(at_least(1))},
        lambda sampler, x: {"upscale_factor": 1 + (x.shape[-3] % 4 == 0)},
        shape=_shuffled_shape,
        ranks=ranks_from(3),
    ),
    Operator(
        name="meshgrid",
        attributes={"indexing": Attribute(one_of("ij", "xy"), "ij")},
        arity=None,
        infer=_infer_grid,
        reference=_grid,
        sample=lambda sampler, x: Proposal(
            [operand([size], x.dtype) for size in sampler.shape(sampler.integer(1, 2))],
            {"indexing": sampler.choice(["ij", "xy"])},
        ),
        ranks=(1,),
    ),
]
