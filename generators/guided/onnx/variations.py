"""Variations that change a model's results. One that cannot apply raises `InvalidGraphError`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from onnx import defs

from ....graph.errors import require
from ...picking import pick
from . import roles
from .attributes import choices_for
from .node_tests import node_tests
from .opsets import eras, move_to
from .sketch import Sketch, attributes_of, code_of, set_attribute, static_type
from .values import (
    DTYPES,
    LONG_SIZES,
    NOTABLE,
    SMALL_SIZES,
    SPECIAL,
    draw_dtype,
    draw_like,
    is_float,
    sprinkled,
)

__all__ = []  # internal

Variation = Callable[[Sketch, np.random.Generator], None]
_Option = TypeVar("_Option")
OPTIONAL = defs.OpSchema.FormalParameterOption.Optional
MOST_RESIZED = 4000
# Another value would make a result undefined, or mean nothing without other operands.
FIXED = (
    *("to", "sorted", "saturate", "training_mode", "fmod", "output_dtype", "seed", "allowzero"),
    *("locale", "stash_type", "num_outputs", "hidden_size", "time_axis", "batch_axis"),
)
# Their sizes follow from attributes, which inference does not check.
FIXED_SIZES = roles.SCATTERING | {"RNN", "GRU", "LSTM", "MaxRoiPool", "RoiAlign", "AffineGrid"}
# Their further outputs switch training on, or are undefined without it.
FIXED_OUTPUTS = ("BatchNormalization", "Dropout", "Attention")


def one_of(options: Sequence[_Option], random: np.random.Generator) -> _Option:
    require(len(options), "the variation does not apply")
    return pick(options, random)


def other_attribute(sketch: Sketch, random: np.random.Generator) -> None:
    """From the table of choices or from another test of the operator; or its default."""
    schemas = [(node, roles.schema_of(sketch, node)) for node in sketch.nodes]
    fitting = [(node, x) for node, x in schemas if x and x.attributes and not node.domain]
    node, schema = one_of(fitting, random)
    require(sketch.is_flat and node.op_type not in roles.SCATTERING, "its attributes are fixed")
    require(roles.pinned(sketch).isdisjoint(node.output), "its result is relied on")
    first = static_type(sketch.types().get(node.input[0])) if node.input else None
    rank, current, formal = first and len(first[0]), attributes_of(node), schema.attributes
    options = [(name, x) for name in sorted(formal) for x in choices_for(schema, name, rank)]
    options += [(name, None) for name in current if name in formal and not formal[name].required]
    if schema.since_version == defs.get_schema(node.op_type).since_version:
        options += node_tests().attributes(node.op_type)
    options = [(name, x) for name, x in options if name not in FIXED and x != current.get(name)]
    name = one_of(sorted({name for name, _ in options}), random)
    set_attribute(node, name, pick([x for each, x in options if each == name], random))


def other_inputs(sketch: Sketch, random: np.random.Generator) -> None:
    """Leaves an optional input out, or spells an absent one as an empty name."""
    places = [
        (node, position)
        for node in sketch.nodes
        if (schema := roles.schema_of(sketch, node)) and sketch.is_flat
        for position, formal in enumerate(schema.inputs)
        if formal.option == OPTIONAL and position <= len(node.input)
    ]
    node, position = one_of(places, random)
    require(roles.pinned(sketch).isdisjoint(node.output), "its result is relied on")
    if position == len(node.input):
        node.input.append("")
    elif position == len(node.input) - 1 and random.random() < 0.7:
        node.input.pop()
    else:
        node.input[position] = ""


def other_outputs(sketch: Sketch, random: np.random.Generator) -> None:
    """Asks for an optional or an intermediate result, or does without one."""
    node = one_of(sketch.nodes, random)
    schema = roles.schema_of(sketch, node)
    require(sketch.is_flat and node.op_type not in FIXED_OUTPUTS, "its outputs are fixed")
    optional = [at for at, x in enumerate(schema.outputs if schema else ()) if x.option == OPTIONAL]
    if not optional:
        hidden = [name for name in node.output if name and name not in sketch.outputs]
        sketch.outputs.append(one_of(hidden, random))
        return
    position = pick(optional, random)
    node.output.extend([""] * (position + 1 - len(node.output)))
    if name := node.output[position]:
        has_others = len(sketch.outputs) > 1 and sum(map(bool, node.output)) > 1
        require(name in sketch.outputs and has_others, "the result is needed")
        require(all(name != operand for _, _, operand in sketch.uses()), "the result is used")
        sketch.outputs.remove(name)
        node.output[position] = ""
        while not node.output[-1]:
            node.output.pop()
    else:
        node.output[position] = sketch.fresh()
        sketch.outputs.append(node.output[position])


def other_dtype(sketch: Sketch, random: np.random.Generator) -> None:
    """Of one type variable of a lone node; else of all leaves with one dtype that can follow."""
    require(sketch.is_flat and not sketch.containers, "its dtypes are fixed")
    formals = [
        (name, roles.formal_input(schema, position))
        for node, position, name in sketch.uses()
        if name in sketch.leaves and (schema := roles.schema_of(sketch, node))
    ]
    formals = [(name, x) for name, x in formals if sketch.leaves[name].value.dtype.name in DTYPES]
    chosen, formal = one_of([each for each in formals if len(each[1].types) > 1], random)
    old, operators = sketch.leaves[chosen].value.dtype, {node.op_type for node in sketch.nodes}
    require(operators.isdisjoint(roles.WITHOUT_DATA - {"Range", "OneHot"}), "its dtypes are fixed")
    require(others := [x for x in roles.admitted(formal) if x != old.name], "it has no other dtype")
    new = draw_dtype(random, others)
    is_alone, fixed = len(sketch.nodes) == 1, roles.pinned(sketch)
    if not (is_float(old) and is_float(new)):
        unsafe = roles.INEXACT_ON_INTEGERS | {"Cast", "CastLike"}
        require(operators.isdisjoint(unsafe), "its results on integers are undefined")
        require(is_alone or operators <= roles.EXACT | roles.SUMMING, "it may divide by zero")
    for name in dict.fromkeys(name for name, _ in formals):
        value, uses = sketch.leaves[name].value, [x for each, x in formals if each == name]
        is_bound = any(each.type_str == formal.type_str for each in uses) or not is_alone
        if value.dtype == old and is_bound and all(new.name in roles.admitted(x) for x in uses):
            sketch.set_value(name, _converted(random, value, new, is_pinned=name in fixed))
    for name, declared in sketch.declared.items():
        if declared.tensor_type.elem_type == code_of(old):
            sketch.declared[name] = type(declared)(tensor_type={"elem_type": code_of(new)})


def _converted(
    random: np.random.Generator, value: np.ndarray, dtype: np.dtype, *, is_pinned: bool
) -> np.ndarray:
    converted = value.astype(dtype)
    if is_float(value.dtype) and is_float(dtype):
        sizes = np.abs(value.astype(float))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        # Half precision would overflow in a square, or lose a small term altogether.
        require(dtype.name != "float16" or ((sizes < 200) & (sizes > 1e-6)).all(), "out of range")
        return converted
    if not is_pinned:
        return draw_like(random, value, value.shape, dtype)
    require(np.array_equal(converted.astype(float), value.astype(float)), "the values do not fit")
    return converted


def other_size(sketch: Sketch, random: np.random.Generator) -> None:
    """All axes of one size take another, since equal sizes are mostly tied."""
    free, operators = roles.data_leaves(sketch), {node.op_type for node in sketch.nodes}
    require(not sketch.containers and operators.isdisjoint(FIXED_SIZES), "its sizes are fixed")
    old = one_of(
        [size for name in free for size in sketch.leaves[name].value.shape if size], random
    )
    sizes = [*SMALL_SIZES, *LONG_SIZES, *([0] * 3 if operators <= roles.TAKING_EMPTY else ())]
    shapes = {node.input[1] for node in sketch.nodes if node.op_type in ("Reshape", "Expand")}
    has_indices = any(
        leaf.value.dtype.kind == "i" and name not in free and name not in shapes
        for name, leaf in sketch.leaves.items()
    )
    new = one_of([size for size in sizes if size > old or (size < old and not has_indices)], random)
    for name, leaf in sketch.leaves.items():
        value = leaf.value
        shape = [new if size == old else size for size in value.shape]
        require(np.prod(shape) <= MOST_RESIZED, "it has grown too large")
        if name in shapes:
            sketch.set_value(name, np.where(value == old, new, value))
        elif name in free and old in value.shape:
            symbols = leaf.symbols if new > 1 else {}
            drawn = draw_like(random, value, shape, value.dtype)
            sketch.leaves[name] = replace(leaf, value=drawn, symbols=symbols)
        elif old in value.shape and value.size and not (value.ndim == 1 and value.dtype == "int64"):
            sketch.set_value(name, np.resize(value, shape))


def other_rank(sketch: Sketch, random: np.random.Generator) -> None:
    """Gives a leaf one axis more or fewer, or one to broadcast along."""
    name = one_of(roles.data_leaves(sketch), random)
    broadcasting = roles.UNARY | roles.COMPARING | {"Add", "Sub", "Mul", "Max", "Min", "Where"}
    users = {node.op_type for node, _, each in sketch.uses() if each == name}
    require(users <= broadcasting, "its rank is fixed")
    leaf = sketch.leaves[name]
    value, options = leaf.value, [leaf.value[None]]
    if value.ndim and value.size:
        options += [value[0, ...], value.take([0], int(random.integers(value.ndim)))]
    sketch.leaves[name] = replace(leaf, value=pick(options, random), symbols={})


def other_values(sketch: Sketch, random: np.random.Generator) -> None:
    """Zeros and ones are what rewrites look for, and equal values make ties."""
    name = one_of(roles.data_leaves(sketch), random)
    value, after = sketch.leaves[name].value, roles.operators_after(sketch, name)
    if after <= roles.SMOOTH | roles.EXACT | {"ArgMax", "ArgMin", "Hardmax", "Unique", "NonZero"}:
        ties = np.abs(draw_like(random, value, value.shape, value.dtype).astype(float)).round() % 3
        new = pick([np.zeros_like(value), np.ones_like(value), ties, ties], random)
        sketch.set_value(name, new.astype(value.dtype))
    else:
        sketch.set_value(name, draw_like(random, value, value.shape, value.dtype))


def special_values(sketch: Sketch, random: np.random.Generator) -> None:
    name = one_of(roles.data_leaves(sketch), random)
    value, after = sketch.leaves[name].value, roles.operators_after(sketch, name)
    if is_float(value.dtype):
        require(after <= roles.TOTAL, "NaN has no defined result")
        # After a large value, a later difference or sine would only show rounding.
        notable = NOTABLE if len(after) == 1 else NOTABLE[:-2]
        values = pick([SPECIAL, SPECIAL, notable], random)
    else:
        ordering = (roles.EXACT | {"ArgMax", "ArgMin", "BitwiseNot"}) - {"Abs", "Neg"}
        require(value.dtype.kind in "iu" and after <= ordering, "it would overflow")
        limits = np.iinfo(value.dtype)
        values = [limits.min, limits.max, limits.max - 1, 0]
    sketch.set_value(name, sprinkled(random, value, values))


def other_opset(sketch: Sketch, random: np.random.Generator) -> None:
    era = one_of([each for each in eras(sketch) if sketch.opset not in each], random)
    move_to(sketch, pick([era[0], pick(era, random)], random))


CHANGES: dict[str, Variation] = {
    "attribute": other_attribute,
    "inputs": other_inputs,
    "outputs": other_outputs,
    "dtype": other_dtype,
    "size": other_size,
    "rank": other_rank,
    "values": other_values,
    "special": special_values,
    "opset": other_opset,
}
