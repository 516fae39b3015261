"""Moves a model to another opset. ONNX's own converter lacks most steps to older ones."""

import numpy as np
import onnx
from onnx import defs, helper

from ....frontends.onnx.loading import nodes_in
from ....graph.errors import require
from .attributes import is_named
from .roles import formal_input, schema_at
from .sketch import Sketch, attributes_of, set_attribute

__all__ = []  # internal

OLDEST, NEWEST = 7, defs.onnx_opset_version()
NEGATIVE_SINCE = 11  # axes and indices that count from the back
VARIADIC = defs.OpSchema.FormalParameterOption.Variadic
# An input, and the attribute that it replaced under another name.
FORMER_NAMES = {"constant_value": "value", "K": "k"}
MODES = ("mode", "reduction", "coordinate_transformation_mode", "nearest_mode")
# Their operands or attributes changed their meaning or their order at these opsets.
BREAKS = {"GroupNormalization": 21, "Resize": 11, "Scan": 9, "DFT": 20}


def versions_at(sketch: Sketch, opset: int) -> list[int]:
    """Of each node's definition, or 0 for one that has none there."""
    schemas = (schema_at(x.op_type, opset) for x in nodes_in(sketch.nodes) if not x.domain)
    return [each.since_version if each and not each.deprecated else 0 for each in schemas]


def eras(sketch: Sketch) -> list[list[int]]:
    """The opsets that define all its operators, grouped by equal definitions."""
    own, groups = versions_at(sketch, sketch.opset), dict[tuple[int, ...], list[int]]()
    for opset in range(OLDEST, NEWEST + 1):
        versions = versions_at(sketch, opset)
        if list(map(bool, versions)) == list(map(bool, own)):
            groups.setdefault(tuple(versions), []).append(opset)
    return list(groups.values())


def move_to(sketch: Sketch, opset: int) -> None:
    """Raises `InvalidGraphError` if the model uses what that opset lacks."""
    require(sketch.opset and not sketch.functions, "its opset is fixed")
    if versions_at(sketch, opset) != versions_at(sketch, sketch.opset):
        require(sketch.is_flat, "it has subgraphs")
        for node in sketch.nodes:
            old, new = (schema_at(node.op_type, each) for each in (sketch.opset, opset))
            if old and not node.domain:
                require(new and not new.deprecated, f"opset {opset} lacks {node.op_type}")
                if new and new.since_version != old.since_version:
                    _convert(sketch, node, old, new)
        sketch.forget_results()
    sketch.opsets[""] = opset


def _convert(sketch: Sketch, node: onnx.NodeProto, old: defs.OpSchema, new: defs.OpSchema) -> None:
    op, limit = node.op_type, BREAKS.get(node.op_type, 0)
    require((old.since_version < limit) == (new.since_version < limit), f"{op} has changed")
    attributes, formals = new.attributes, [each.name for each in new.inputs]
    for position in reversed(range(len(formals), len(node.input))):
        if formals and new.inputs[-1].option == VARIADIC:
            break
        formal, operand = formal_input(old, position).name, node.input.pop()
        if operand:
            name = FORMER_NAMES.get(formal, formal)
            require(name in attributes and operand in sketch.leaves, f"{op} needs its {formal}")
            value, kind = sketch.leaves[operand].value.reshape(-1), str(attributes[name].type)
            items = value.astype(float if "FLOAT" in kind else int).tolist()
            set_attribute(node, name, items if kind.endswith("S") else items[0])
    for name, value in attributes_of(node).items():
        if name in attributes:
            is_mode = name in MODES and isinstance(value, str)
            require(not is_mode or is_named(new, name, value), f"{op} lacks {value}")
            continue
        set_attribute(node, name, None)
        if name in formals and isinstance(value, list) and op != "Upsample":
            position = formals.index(name)
            node.input.extend([""] * (position + 1 - len(node.input)))
            node.input[position] = sketch.leaf(np.array(value, "int64"))
        elif name != "num_outputs":
            default = old.attributes[name].default_value if name in old.attributes else None
            usual = default and default.type and helper.get_attribute_value(default)
            require(value == (usual.decode() if isinstance(usual, bytes) else usual), name)
    if op == "Split" and "num_outputs" in attributes and not any(node.input[1:]):
        set_attribute(node, "num_outputs", len(node.output))
    if op == "Resize" and new.since_version == 11:  # which wants empty tensors for absent ones
        node.input[:] = [x or sketch.leaf(np.zeros(0, "float32")) for x in node.input]


def check_rules(sketch: Sketch) -> None:
    """Those of the specification that its checker and its inference leave out."""
    for node in sketch.nodes:
        op, attributes = node.op_type, attributes_of(node)
        is_automatic = attributes.get("auto_pad", "NOTSET") != "NOTSET"
        require(not is_automatic or "pads" not in attributes, "both auto_pad and pads")
        require(not is_automatic or not attributes.get("ceil_mode"), "both auto_pad and ceil_mode")
        operands = [sketch.leaves[x].value if x in sketch.leaves else None for x in node.input]
        if op == "Mod" and not attributes.get("fmod"):
            is_whole = all(x is None or x.dtype.kind in "iu" for x in operands)
            require(is_whole, "Mod takes floats only with fmod")
        if op == "Resize" and attributes.get("antialias"):
            require(attributes.get("mode", "nearest") != "nearest", "antialias needs a filter")
        if op == "Resize" and attributes.get("exclude_outside"):
            require(attributes.get("mode") == "cubic", "only a cubic filter reaches outside")
        shapes = [None if x is None else x.shape for x in operands]
        if op in ("Sum", "Mean", "Max", "Min") and sketch.opset < 8 and len(shapes) > 1:
            require(None not in shapes and len(set(shapes)) == 1, f"{op} cannot yet broadcast")
        if "Conv" in op and (kernel := attributes.get("kernel_shape")):
            weights = shapes[3 if op == "QLinearConv" else 1]
            require(node.domain or not weights or list(weights[2:]) == kernel, "another kernel")
        if op in ("Softmax", "LogSoftmax", "Hardmax") and sketch.opset < 13:
            has_rows = operands[0] is not None and operands[0].ndim > 1
            require("axis" in attributes or has_rows, "the default axis may be out of range")
        if node.domain or sketch.opset >= NEGATIVE_SINCE:
            continue
        counted = [attributes.get("axis", 0), *attributes.get("axes", ())]
        position = {"Gather": 1, "Scatter": 1, "OneHot": 0, "Slice": 3}.get(op, len(operands))
        for indices in operands[position : position + 1]:
            counted += [] if indices is None else indices.reshape(-1).tolist()
        require(min(counted) >= 0, f"{op} cannot yet count from the back")
