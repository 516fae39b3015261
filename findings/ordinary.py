"""Whether a bug needs odd data. Reduction ends at one element, so that any bug seems to."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..graph.model import Graph, Node
from ..graph.tensors import ANY_FLOATS, Leaf, Shape, TensorType
from ..graph.values import Evaluated

__all__ = []  # internal

LEAST_ELEMENTS, LARGEST_VALUE = 8, 1e4
GROWN_SIZE = 4
OTHER_FLOATS = tuple(each for each in ANY_FLOATS if each != "float32")


def is_ordinary(arrays: Collection[np.ndarray]) -> bool:
    """Some are float32 with moderate values, and any others may be indices or masks."""
    floats = [each for each in arrays if "float" in each.dtype.name]
    return (
        all(each.size for each in arrays)
        and all(each.dtype == "float32" and (abs(each) <= LARGEST_VALUE).all() for each in floats)
        and any(each.size >= LEAST_ELEMENTS for each in floats)
    )


def data_names(arrays: Mapping[str, np.ndarray]) -> Iterator[set[str]]:
    """Guesses at which of them are data, and not indices, sizes or masks."""
    floats = {name for name, each in arrays.items() if "float" in each.dtype.name}
    dtypes = dict.fromkeys(each.dtype for each in arrays.values() if each.dtype.kind in "biu")
    yield from [floats] if floats else []
    for dtype in dtypes:
        yield floats | {name for name, each in arrays.items() if each.dtype == dtype}


def grown_shapes(shapes: Mapping[str, Shape]) -> Iterator[dict[str, Shape]]:
    """Ways to enlarge them, the boldest first. An operator may need an axis to stay as it is."""
    if not any(shapes.values()):
        shapes = dict.fromkeys(shapes, (1,))
    axes = [(name, at) for name, shape in shapes.items() for at in range(len(shape))]
    small = [(name, at) for name, at in axes if shapes[name][at] < GROWN_SIZE]
    places = dict.fromkeys(at - len(shapes[name]) for name, at in small)
    groups = [
        small,
        *([x for x in small if x[1] - len(shapes[x[0]]) == place] for place in places),
        *([each] for each in small),
        *map(list, itertools.combinations(small, 2)),
    ]
    for group in groups:
        size = GROWN_SIZE if group is small and len(axes) > len(shapes) else LEAST_ELEMENTS
        grown = {
            name: tuple(size if (name, at) in group else old for at, old in enumerate(shape))
            for name, shape in shapes.items()
        }
        counts = [int(np.prod(shape)) for shape in grown.values()]
        if min(counts) and max(counts) >= LEAST_ELEMENTS:
            yield grown


def ordinary_graphs(current: Evaluated, is_well_typed: Callable[[Graph], bool]) -> Iterator[Graph]:
    graph, seen = current.case.graph, []
    for names in data_names(current.values):
        for shapes in grown_shapes({name: current.values[name].shape for name in sorted(names)}):
            variant = _with_shapes(graph, shapes)
            if shapes not in seen and is_well_typed(variant):
                seen.append(shapes)
                yield variant


def _with_shapes(graph: Graph, shapes: Mapping[str, Shape]) -> Graph:
    def change(name: str, leaf: Leaf) -> Leaf:
        if name not in shapes:
            return leaf
        new = Leaf(TensorType(shapes[name], "float32"))
        return replace(new, symbols=leaf.symbols) if new.type.rank == leaf.type.rank else new

    return replace(graph.with_leaves(change), nodes=tuple(map(_in_float32, graph.nodes)))


def _in_float32(node: Node) -> Node:
    attributes = {key: "float32" if x in OTHER_FLOATS else x for key, x in node.attrs.items()}
    return replace(node, attrs=attributes)
