"""The smaller cases that reduction tries. They may be ill-typed; the reducer skips those."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..graph import surgery
from ..graph.chunks import without_chunks
from ..graph.model import Case, Graph
from ..graph.tensors import ANY_FLOATS, Leaf
from ..graph.values import Evaluated

Step = Callable[[Evaluated], Iterator[Case]]
Axis = tuple[str, int]


def _of_graphs(step: Callable[[Evaluated, Graph], Iterator[Graph]]) -> Step:
    return lambda current: (
        replace(current.case, graph=g) for g in step(current, current.case.graph)
    )


def fewer_passes(current: Evaluated) -> Iterator[Case]:
    return with_fewer_passes(current.case)


def with_fewer_passes(case: Case) -> Iterator[Case]:
    for kept in [[], *without_chunks(len(case.passes))] if case.passes else []:
        yield replace(case, passes=tuple(case.passes[at] for at in kept))


@_of_graphs
def fewer_nodes(current: Evaluated, graph: Graph) -> Iterator[Graph]:
    for kept in without_chunks(len(graph.nodes)):
        yield surgery.with_nodes(graph, set(kept), current.tensors)


@_of_graphs
def fewer_outputs(_: Evaluated, graph: Graph) -> Iterator[Graph]:
    yield surgery.with_outputs(graph, graph.outputs)
    for kept in without_chunks(len(graph.outputs)):
        yield surgery.with_outputs(graph, [graph.outputs[at] for at in kept])


@_of_graphs
def shorter_paths(_: Evaluated, graph: Graph) -> Iterator[Graph]:
    for node in graph.nodes if len(graph.nodes) > 1 else ():
        for operand in node.inputs:
            yield surgery.bypassed(graph, node.outputs[0], operand)


@_of_graphs
def simpler_nodes(_: Evaluated, graph: Graph) -> Iterator[Graph]:
    for position, node in enumerate(graph.nodes):
        changes: list[dict[str, Any]] = [
            {"inputs": tuple(node.inputs[at] for at in kept)}
            for kept in without_chunks(len(node.inputs))
        ]
        for name in node.attrs:
            others = {key: value for key, value in node.attrs.items() if key != name}
            changes.append({"attrs": others})
            changes += ({"attrs": {**node.attrs, name: v}} for v in _smaller(node.attributes[name]))
        for change in changes:
            yield surgery.with_node(graph, position, replace(node, **change))


def _smaller(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for at, item in enumerate(value):
            yield from ((*value[:at], smaller, *value[at + 1 :]) for smaller in _smaller(item))
    elif type(value) is int:
        yield from (n for n in dict.fromkeys([0, 1, int(value / 2)]) if abs(n) < abs(value))


@_of_graphs
def smaller_shapes(current: Evaluated, graph: Graph) -> Iterator[Graph]:
    values = current.values
    axes = [(name, axis) for name, array in values.items() for axis in range(array.ndim)]
    for name, axis in axes:
        size = values[name].shape[axis]
        if size == 1:
            yield _with_values(graph, {name: values[name].squeeze(axis)})
        if size <= 1:
            continue
        # Sizes are tied by broadcasting, channels and contraction, and must shrink together.
        alike = [each for each in axes if values[each[0]].shape[each[1]] == size]
        others = [each for each in alike if each[0] != name]
        groups = [[], *([each] for each in others[:8]), others, alike]
        for new, group in itertools.product(sorted({1, size // 2, size - 1}), groups):
            for window in (slice(new), slice(size - new, None)):
                yield _with_values(graph, _cropped(values, {(name, axis), *group}, window))


def _cropped(
    values: Mapping[str, np.ndarray], axes: set[Axis], window: slice
) -> dict[str, np.ndarray]:
    cropped: dict[str, np.ndarray] = {}
    for name, axis in axes:
        cropped[name] = cropped.get(name, values[name])[(slice(None),) * axis + (window,)]
    return cropped


@_of_graphs
def plainer_leaves(current: Evaluated, graph: Graph) -> Iterator[Graph]:
    yield replace(graph, inputs=graph.leaves, constants={})
    yield graph.with_leaves(lambda _, leaf: replace(leaf, symbols=()))
    floats = {name: x for name, x in current.values.items() if x.dtype.name in ANY_FLOATS}
    with np.errstate(all="ignore"):
        single = {name: array.astype("float32") for name, array in floats.items()}
        # Values that are drawn from a seed are shorter as they are, unless there are few.
        listed = {name: array for name, array in floats.items() if array.size <= 256}
        tenths = {
            name: array.astype(float).round(1).astype(array.dtype) for name, array in listed.items()
        }
    if any(array.dtype != "float32" for array in floats.values()):
        yield _with_values(graph, single)
    yield _with_values(graph, tenths)
    if not floats:  # a bug that any dtype shows should not look like one of booleans
        first = next(iter(current.values.values()), np.zeros(0)).dtype
        alike = {name: x for name, x in current.values.items() if x.dtype == first}
        yield _with_values(graph, {name: x.astype("float32") for name, x in alike.items()})


def _with_values(graph: Graph, values: Mapping[str, np.ndarray]) -> Graph:
    def change(name: str, leaf: Leaf) -> Leaf:
        if name not in values:
            return leaf
        new = Leaf.of(np.asarray(values[name]))
        return replace(new, symbols=leaf.symbols) if new.type.rank == leaf.type.rank else new

    return graph.with_leaves(change)


STRUCTURE: tuple[Step, ...] = (fewer_passes, fewer_nodes, fewer_outputs, shorter_paths)
DETAILS: tuple[Step, ...] = (smaller_shapes, simpler_nodes, plainer_leaves)
