"""Layouts and sliding windows, shared by convolution, pooling and resizing."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..bounded import Bounded
from ..errors import require
from ..tensors import FLOATS, Shape, TensorType
from .attributes import Attribute, Attributes, at_least, named, one_of, optional, several
from .entry import Operator
from .sampling import Proposal, Sampler


def spatial_letters(dimensions: int) -> str:
    return "DHW"[-dimensions:]


def data_layouts(dimensions: int) -> tuple[str, str]:
    """Channels first, then channels last."""
    return f"NC{spatial_letters(dimensions)}", f"N{spatial_letters(dimensions)}C"


def permutation(source: str, target: str) -> Shape:
    return tuple(source.index(letter) for letter in target)


def relaid(shape: Sequence[int], source: str, target: str) -> Shape:
    return tuple(shape[axis] for axis in permutation(source, target))


def to_layout(x: Bounded, source: str, target: str) -> Bounded:
    return x.moved(lambda values: values.transpose(permutation(source, target)))


def layout_attributes(dimensions: int, name: str = "layout") -> dict[str, Attribute]:
    layouts = data_layouts(dimensions)
    return {
        name: Attribute(one_of(*layouts), layouts[0]),
        "out_layout": Attribute(optional(one_of(*layouts)), None),
    }


def window_attributes(dimensions: int) -> dict[str, Attribute]:
    def padding(value: Any) -> Shape:
        """All amounts before, then all after. One for each axis applies to both its sides."""
        amounts = several(at_least(0))(value)
        lengths = (1, dimensions, 2 * dimensions)
        require(len(amounts) in lengths, f"needs {dimensions} or {2 * dimensions} numbers")
        return amounts * (2 * dimensions // len(amounts))

    return {
        "strides": Attribute(several(at_least(1), length=dimensions), 1),
        "padding": Attribute(named("padding", padding), 0),
        "dilation": Attribute(several(at_least(1), length=dimensions), 1),
    }


def padding_pairs(attributes: Attributes) -> list[tuple[int, int]]:
    amounts, dimensions = attributes["padding"], len(attributes["strides"])
    return list(zip(amounts[:dimensions], amounts[dimensions:], strict=True))


def extents(attributes: Attributes, window: Sequence[int]) -> list[int]:
    """How far the dilated window reaches along each axis."""
    return [(size - 1) * gap + 1 for size, gap in zip(window, attributes["dilation"], strict=True)]


def window_counts(
    attributes: Attributes, sizes: Sequence[int], window: Sequence[int], *, partial: bool = False
) -> Shape:
    """How often the window fits each padded axis; a `partial` one at the end may count too."""
    counts = []
    for size, extent, pair, stride in zip(
        sizes,
        extents(attributes, window),
        padding_pairs(attributes),
        attributes["strides"],
        strict=True,
    ):
        room = size + sum(pair) - extent
        require(room >= 0, f"a window of {list(window)} does not fit {list(sizes)}")
        counts.append((room + partial * (stride - 1)) // stride + 1)
    return tuple(counts)


def taps(
    attributes: Attributes, window: Sequence[int], counts: Sequence[int]
) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """For each place in the window: its index, and the index of all that it sees as it slides."""
    for place in itertools.product(*map(range, window)):
        axes = zip(place, attributes["dilation"], attributes["strides"], counts, strict=True)
        seen = (slice(at * gap, at * gap + count * step, step) for at, gap, step, count in axes)
        yield (..., *place), (..., *seen)


def pad_spatial(values: np.ndarray, pairs: Sequence[tuple[int, int]], fill: Any = 0) -> np.ndarray:
    return np.pad(values, [(0, 0)] * (values.ndim - len(pairs)) + list(pairs), constant_values=fill)


def sample_window(sampler: Sampler, dimensions: int) -> dict[str, Shape]:
    return {
        "strides": sampler.integers(1, 3, dimensions),
        "padding": sampler.integers(0, 2, 2 * dimensions),
        "dilation": sampler.integers(1, 1 + sampler.coin(0.4), dimensions),
    }


def spatial_operator(
    name: str,
    dimensions: int,
    attributes: Mapping[str, Attribute],
    sizes: Callable[[Attributes, Shape], Sequence[int]],
    reference: Callable[[Attributes, Bounded], Bounded],
    sample: Callable[[Sampler], Attributes],
    dtypes: Sequence[str] = FLOATS,
    only_selects: Callable[[Attributes], bool] = lambda _: True,
) -> Operator:
    """An operator that treats all channels alike. `sizes` and `reference` see channels first.

    It takes integers only where it `only_selects` elements, as their mean may round in any way.
    """
    layouts = data_layouts(dimensions)

    def result_layout(attributes: Attributes) -> str:
        return attributes.get("out_layout") or attributes["layout"]

    def infer(attributes: Attributes, x: TensorType) -> TensorType:
        shape = relaid(x.shape, attributes["layout"], layouts[0])
        require(x.dtype in FLOATS or only_selects(attributes), f"cannot average {x.dtype}")
        require(all(shape[2:]), f"{x} has an empty spatial axis")
        shape = (*shape[:2], *sizes(attributes, shape[2:]))
        return TensorType(relaid(shape, layouts[0], result_layout(attributes)), x.dtype)

    def in_any_layout(attributes: Attributes, x: Bounded) -> Bounded:
        result = reference(attributes, to_layout(x, attributes["layout"], layouts[0]))
        return to_layout(result, layouts[0], result_layout(attributes))

    return Operator(
        name=name,
        attributes={"layout": Attribute(one_of(*layouts), layouts[0]), **attributes},
        infer=infer,
        reference=in_any_layout,
        sample=lambda sampler, x: Proposal(
            attrs={**sample(sampler), "layout": layouts[sampler.coin(0.25)]}
        ),
        dtypes=dtypes,
        ranks=(dimensions + 2,),
    )
