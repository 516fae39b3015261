"""The smaller models that reduction tries. They may be malformed, and have no right values yet."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ....graph.chunks import without_chunks
from ..loading import nodes_in
from .layout import Specimen, Value

__all__ = []  # internal

LARGEST_CONSTANT = 2**10  # of a computed tensor that is stored in the model, not given to it


@dataclass(frozen=True)
class Shrinkable:
    """`values` gives what the named tensors hold when the model runs, or `None` if unknown."""

    specimen: Specimen
    values: Callable[[Sequence[str]], Mapping[str, Value] | None]

    @property
    def graph(self) -> onnx.GraphProto:
        return self.specimen.proto.graph


Step = Callable[[Shrinkable], Iterator[Specimen]]


def reads(node: onnx.NodeProto) -> list[str]:
    """With all that its subgraphs read."""
    inner = (each.name for attribute in node.attribute for each in attribute.g.output)
    return [
        name for name in (*(x for each in nodes_in([node]) for x in each.input), *inner) if name
    ]


def with_outputs(specimen: Specimen, names: Sequence[str]) -> Specimen:
    """Without all that those do not need."""
    proto = onnx.ModelProto()
    proto.CopyFrom(specimen.proto)
    graph, needed = proto.graph, set(names)
    declared = {each.name: each for each in (*graph.value_info, *graph.output)}
    outputs = [declared.get(name, onnx.ValueInfoProto(name=name)) for name in dict.fromkeys(names)]
    for position in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[position].output):
            del graph.node[position]
        else:
            needed.update(reads(graph.node[position]))
    for entries in (graph.input, graph.initializer, graph.value_info):
        for position in reversed(range(len(entries))):
            if entries[position].name not in needed:
                del entries[position]
    del graph.output[:]
    graph.output.extend(outputs)
    if {node.domain for node in nodes_in(graph.node)}.isdisjoint(x.domain for x in proto.functions):
        del proto.functions[:]
    return Specimen(proto, {name: x for name, x in specimen.inputs.items() if name in needed})


def _copy(specimen: Specimen) -> Specimen:
    return with_outputs(specimen, specimen.output_names)


def declaration(name: str, value: Value) -> onnx.ValueInfoProto:
    if isinstance(value, np.ndarray):
        dtype = helper.np_dtype_to_tensor_dtype(value.dtype)
        return helper.make_tensor_value_info(name, dtype, value.shape)
    dtype = helper.np_dtype_to_tensor_dtype(np.asarray(value[0] if value else 0.0).dtype)
    return helper.make_tensor_sequence_value_info(name, dtype, None)


def _constant_names(graph: onnx.GraphProto) -> set[str]:
    constant = {each.name for each in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Shape", "Size") or constant.issuperset(reads(node)):
            constant.update(node.output)
    return constant


def with_nodes(current: Shrinkable, kept: Collection[int]) -> Iterator[Specimen]:
    """What the others computed comes from outside, and what only they used becomes an output."""
    graph, constant = current.graph, _constant_names(current.graph)
    nodes = [node for position, node in enumerate(graph.node) if position in kept]
    made, used = ({x for node in nodes for x in of(node)} for of in (lambda n: n.output, reads))
    cut = [name for node in graph.node for name in node.output if name in used - made]
    wanted = {*current.specimen.output_names, *(x for node in graph.node for x in reads(node))}
    outputs = [
        name
        for node in nodes
        for name in node.output
        if name in current.specimen.output_names or name in wanted - used
    ]
    if not outputs or (values := current.values(cut)) is None:
        return
    # A compiler may need a tensor to be a constant, or need it not to be one.
    whole = {name for name in cut if "int" in getattr(values[name], "dtype", np.dtype(float)).name}
    for fixed in dict.fromkeys(map(frozenset, (constant & {*cut}, constant & {*cut} | whole))):
        proto, inputs = onnx.ModelProto(), dict(current.specimen.inputs)
        proto.CopyFrom(current.specimen.proto)
        del proto.graph.node[:]
        proto.graph.node.extend(nodes)
        for name in cut:
            value = values[name]
            if name in fixed and isinstance(value, np.ndarray) and value.size <= LARGEST_CONSTANT:
                proto.graph.initializer.append(numpy_helper.from_array(value, name))
                proto.ir_version = max(proto.ir_version, 4)  # or it has to be an input too
            else:
                proto.graph.input.append(declaration(name, value))
                inputs[name] = value
        inner = [each for each in proto.graph.value_info if each.name not in cut]
        del proto.graph.value_info[:]
        proto.graph.value_info.extend(inner)
        yield with_outputs(Specimen(proto, inputs), outputs)


def fewer_nodes(current: Shrinkable) -> Iterator[Specimen]:
    for kept in without_chunks(len(current.graph.node)):
        yield from with_nodes(current, set(kept))


def fewer_outputs(current: Shrinkable) -> Iterator[Specimen]:
    names = current.specimen.output_names
    for kept in [range(len(names)), *without_chunks(len(names))]:
        yield with_outputs(current.specimen, [names[position] for position in kept])


def shorter_paths(current: Shrinkable) -> Iterator[Specimen]:
    computed = {name for node in current.graph.node for name in node.output}
    for node in current.graph.node:
        result = next(iter(node.output), "")
        for operand in filter(None, node.input[:2]):
            if result in current.specimen.output_names and operand not in computed:
                continue
            specimen = _copy(current.specimen)
            for user in nodes_in(specimen.proto.graph.node):
                user.input[:] = [operand if name == result else name for name in user.input]
            names = [operand if name == result else name for name in specimen.output_names]
            yield with_outputs(specimen, names)


def simpler_nodes(current: Shrinkable) -> Iterator[Specimen]:
    def changed(position: int, part: str, entry: int) -> Specimen:
        specimen = _copy(current.specimen)
        del getattr(specimen.proto.graph.node[position], part)[entry]
        return _copy(specimen)

    # A copy has lost the nodes that no output needs.
    for position, node in enumerate(_copy(current.specimen).proto.graph.node):
        yield from (changed(position, "attribute", at) for at in range(len(node.attribute)))
        if len(node.input) > 1:
            yield changed(position, "input", -1)
        if len(node.output) > 1 and node.output[-1] not in current.specimen.output_names:
            yield changed(position, "output", -1)


def _leaves(specimen: Specimen) -> dict[str, np.ndarray]:
    stored = {each.name: numpy_helper.to_array(each) for each in specimen.proto.graph.initializer}
    return stored | {name: x for name, x in specimen.inputs.items() if isinstance(x, np.ndarray)}


def _with_leaves(specimen: Specimen, values: Mapping[str, np.ndarray]) -> Specimen:
    specimen = _copy(specimen)
    graph = specimen.proto.graph
    for tensor in graph.initializer:
        if tensor.name in values:
            tensor.CopyFrom(numpy_helper.from_array(values[tensor.name], tensor.name))
    for declared in graph.input:
        sizes = values[declared.name].shape if declared.name in values else ()
        for axis, size in zip(declared.type.tensor_type.shape.dim, sizes, strict=False):
            if axis.HasField("dim_value"):
                axis.dim_value = size
    del graph.value_info[:]
    return replace(specimen, inputs={k: values.get(k, v) for k, v in specimen.inputs.items()})


def smaller_shapes(current: Shrinkable) -> Iterator[Specimen]:
    leaves = _leaves(current.specimen)
    axes = [(name, axis) for name, array in leaves.items() for axis in range(array.ndim)]
    for name, axis in axes:
        size = leaves[name].shape[axis]
        # Sizes are tied by broadcasting, channels and contraction, and must shrink together.
        alike = [each for each in axes if leaves[each[0]].shape[each[1]] == size]
        others = [each for each in alike if each[0] != name]
        groups = [[], *([each] for each in others[:4]), others, alike] if size > 1 else []
        for new, group in itertools.product(sorted({1, size // 2, size - 1}), groups):
            cropped: dict[str, np.ndarray] = {}
            for leaf, along in sorted({(name, axis), *group}):
                cropped[leaf] = cropped.get(leaf, leaves[leaf]).take(range(new), along)
            if group is alike:  # and the constants that spell the size out
                for leaf, array in leaves.items():
                    if leaf not in cropped and array.dtype == "int64" and array.ndim == 1:
                        cropped[leaf] = np.where(array == size, new, array)
            yield _with_leaves(current.specimen, cropped)


def plainer_leaves(current: Shrinkable) -> Iterator[Specimen]:
    static = _copy(current.specimen)
    del static.proto.graph.value_info[:]
    yield _copy(static)
    for declared in static.proto.graph.input:
        if isinstance(value := static.inputs.get(declared.name), np.ndarray):
            declared.CopyFrom(declaration(declared.name, value))
    yield static
    with np.errstate(all="ignore"):
        tenths = {
            name: np.asarray(array.astype(float).round(1).astype(array.dtype))
            for name, array in _leaves(current.specimen).items()
            if "float" in array.dtype.name and array.ndim
        }
    yield _with_leaves(current.specimen, tenths)


STRUCTURE: tuple[Step, ...] = (fewer_outputs, fewer_nodes, shorter_paths)
DETAILS: tuple[Step, ...] = (smaller_shapes, simpler_nodes, plainer_leaves)
