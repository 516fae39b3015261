"""Convolutions and their transposes, in one to three dimensions."""

import itertools
import math

import numpy as np

from ..bounded import Bounded
from ..errors import require
from ..tensors import NUMBERS, Shape, TensorType
from . import windows
from .attributes import Attribute, Attributes, at_least, one_of, several
from .entry import Operator
from .matrix import OUT_DTYPE, product_dtype, sample_out_dtype, sum_of_products
from .sampling import Proposal, Sampler, operand


def _is_transposed(attributes: Attributes) -> bool:
    return "output_padding" in attributes


def standard_layouts(attributes: Attributes) -> tuple[str, str]:
    """The default layouts of the data and of the kernel."""
    letters = windows.spatial_letters(len(attributes["strides"]))
    return f"NC{letters}", ("IO" if _is_transposed(attributes) else "OI") + letters


def _output_sizes(attributes: Attributes, sizes: Shape, window: Shape) -> Shape:
    if not _is_transposed(attributes):
        return windows.window_counts(attributes, sizes, window)
    result = []
    for size, extent, pair, stride, extra in zip(
        sizes,
        windows.extents(attributes, window),
        windows.padding_pairs(attributes),
        attributes["strides"],
        attributes["output_padding"],
        strict=True,
    ):
        require(extra < stride, "output_padding must be less than the stride")
        result.append((size - 1) * stride + extent + extra - sum(pair))
        require(size > 0 and result[-1] > 0, "the padding leaves no output")
    return tuple(result)


def _infer(attributes: Attributes, x: TensorType, kernel: TensorType) -> TensorType:
    require(kernel.rank == x.rank, f"the kernel {kernel} needs the rank of {x}")
    data_layout, kernel_layout = standard_layouts(attributes)
    batch, channels, *sizes = windows.relaid(x.shape, attributes["data_layout"], data_layout)
    major, minor, *window = windows.relaid(kernel.shape, attributes["kernel_layout"], kernel_layout)
    groups = attributes["groups"]
    taken, made = (major, minor * groups) if _is_transposed(attributes) else (minor * groups, major)
    fits = channels == taken and major % groups == 0 and all(window)
    require(fits, f"the kernel {kernel} does not fit {x} with {groups} groups")
    shape = (batch, made, *_output_sizes(attributes, tuple(sizes), tuple(window)))
    layout = attributes["out_layout"] or attributes["data_layout"]
    return TensorType(
        windows.relaid(shape, data_layout, layout), product_dtype(attributes, x, kernel)
    )


def _mix(x: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Applies one [made, taken] matrix for each group to the channels of `x`."""
    groups, made, taken = matrices.shape
    columns = x.reshape(len(x), groups, taken, math.prod(x.shape[2:]))
    return (np.ascontiguousarray(matrices) @ columns).reshape(len(x), groups * made, *x.shape[2:])


def _convolve(attributes: Attributes, x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    groups, window, pairs = (
        attributes["groups"],
        kernel.shape[2:],
        windows.padding_pairs(attributes),
    )
    sizes = _output_sizes(attributes, x.shape[2:], window)
    grouped = kernel.reshape(groups, len(kernel) // groups, *kernel.shape[1:])
    if not _is_transposed(attributes):
        padded = windows.pad_spatial(x, pairs)
        result = np.zeros((len(x), len(kernel), *sizes), x.dtype)
        for place, seen in windows.taps(attributes, window, sizes):
            result += _mix(padded[seen], grouped[place])
        return result
    full = [size + sum(pair) for size, pair in zip(sizes, pairs, strict=True)]
    result = np.zeros((len(x), groups * kernel.shape[1], *full), x.dtype)
    for place, seen in windows.taps(attributes, window, x.shape[2:]):
        result[seen] += _mix(x, grouped[place].swapaxes(1, 2))
    kept = (slice(before, before + size) for size, (before, _) in zip(sizes, pairs, strict=True))
    return result[(..., *kept)]


def _reference(attributes: Attributes, x: Bounded, kernel: Bounded) -> Bounded:
    data_layout, kernel_layout = standard_layouts(attributes)
    x = windows.to_layout(x, attributes["data_layout"], data_layout)
    kernel = windows.to_layout(kernel, attributes["kernel_layout"], kernel_layout)
    terms = x.value.shape[1] // attributes["groups"] * math.prod(kernel.value.shape[2:])
    result = sum_of_products(
        attributes, lambda x, kernel: _convolve(attributes, x, kernel), x, kernel, terms
    )
    # Whether a non-finite weight meets the padding's zeros depends on the algorithm.
    result = result.undefined_where(~np.isfinite(kernel.value).all())
    layout = attributes["out_layout"] or attributes["data_layout"]
    return windows.to_layout(result, data_layout, layout)


def _convolution(dimensions: int, *, transposed: bool) -> Operator:
    letters = windows.spatial_letters(dimensions)
    standard = ("IO" if transposed else "OI") + letters
    kernel_layouts = ["".join(order) for order in itertools.permutations(["O", "I", letters])]
    attributes = {
        **windows.window_attributes(dimensions),
        **windows.layout_attributes(dimensions, "data_layout"),
        "groups": Attribute(at_least(1), 1),
        "kernel_layout": Attribute(one_of(*kernel_layouts), standard),
        "out_dtype": OUT_DTYPE,
    }
    if transposed:
        attributes["output_padding"] = Attribute(several(at_least(0), length=dimensions), 0)

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        last = not transposed and sampler.coin(0.25)
        data_layout = windows.data_layouts(dimensions)[last]
        kernel_layout = f"{letters}IO" if last else standard
        channels = x.shape[data_layout.index("C")]
        groups = sampler.choice([1, *(n for n in range(1, channels + 1) if channels % n == 0)])
        made = sampler.integer(1, 3)
        sizes = (channels, made) if transposed else (made * groups, channels // groups)
        shape = windows.relaid(sizes + sampler.integers(1, 3, dimensions), standard, kernel_layout)
        attrs = {
            **(window := windows.sample_window(sampler, dimensions)),
            "groups": groups,
            "data_layout": data_layout,
            "kernel_layout": kernel_layout,
            "out_dtype": sample_out_dtype(sampler, x.dtype),
        }
        if transposed:
            attrs["output_padding"] = [sampler.integer(0, step - 1) for step in window["strides"]]
        return Proposal([operand(shape, x.dtype)], attrs)

    return Operator(
        name=f"nn.conv{dimensions}d" + "_transpose" * transposed,
        attributes=attributes,
        arity=2,
        infer=_infer,
        reference=_reference,
        sample=sample,
        dtypes=NUMBERS,
        ranks=(dimensions + 2,),
    )


OPERATORS = [
    _convolution(dimensions, transposed=transposed)
    for transposed in (False, True)
    for dimensions in (1, 2, 3)
]
