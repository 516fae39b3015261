"""A case as JSON data. docs/formats.md describes the format."""

import base64
import json
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np

from .contents import Content
from .errors import InvalidGraphError, describe_unknown, require
from .limits import check_limits, check_sizes, check_tensor
from .model import Case, Graph, Model, Node, Route, is_file_name
from .operators.attributes import at_least, axis_in, integer, is_list, one_of, real
from .operators.structure import SYMBOLS
from .passes import check_passes
from .tensors import ALL_DTYPES, ANY_FLOATS, FLOATS, Draw, Edit, EditKind, Leaf, TensorType

FORMAT = 1
MODEL_FORMATS = ("onnx", "torch")
FRONTENDS = ("relax", "relay", "onnx", "torch")
# Larger tensors are stored as bytes, which are a quarter of the size and far quicker to read.
MAXIMUM_LISTED_VALUES = 1024

Parsed = TypeVar("Parsed")


def case_to_json(case: Case) -> dict[str, Any]:
    graph = case.graph
    optional = {
        "constants": {name: _leaf_to_json(leaf) for name, leaf in graph.constants.items()},
        "passes": list(case.passes),
        "seed": case.seed,
        "origin": str(case.origin or ""),
        "frontend": case.route.frontend,
        "target": target_from_text(case.route.target),
    }
    return {
        "format": FORMAT,
        **({"model": _model_to_json(case.model)} if case.model else _graph_to_json(graph)),
        **{key: value for key, value in optional.items() if value},
    }


def _graph_to_json(graph: Graph) -> dict[str, Any]:
    return {
        "inputs": {name: _leaf_to_json(leaf) for name, leaf in graph.inputs.items()},
        "nodes": [_node_to_json(node) for node in graph.nodes],
        "outputs": list(graph.outputs),
    }


def _model_to_json(model: Model) -> dict[str, Any]:
    files = {name: content.to_json() for name, content in model.files.items()}
    return {**vars(model), "operators": list(model.operators), "files": files}


def _plain(value: Any) -> Any:
    if is_list(value):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _node_to_json(node: Node) -> dict[str, Any]:
    attrs = {"attrs": {name: _plain(node.attributes[name]) for name in node.attrs}}
    data = {"op": node.op, "inputs": list(node.inputs), **(attrs if node.attrs else {})}
    return {**data, "outputs": list(node.outputs)}


def _leaf_to_json(leaf: Leaf) -> dict[str, Any]:
    data: dict[str, Any] = {"shape": list(leaf.type.shape), "dtype": leaf.type.dtype}
    if leaf.values is not None and leaf.values.size > MAXIMUM_LISTED_VALUES:
        little_endian = leaf.values.astype(leaf.values.dtype.newbyteorder("<"))
        data["base64"] = base64.b64encode(little_endian.tobytes()).decode()
    elif leaf.values is not None:
        data["values"] = _plain(leaf.values.ravel().tolist())
    elif leaf.draw is not None:
        data["draw"] = {"low": float(leaf.draw.low), "high": float(leaf.draw.high)}
        if leaf.draw.seed is not None:
            data["draw"]["seed"] = int(leaf.draw.seed)
    if leaf.symbols:
        data["symbols"] = list(leaf.symbols)
    if leaf.edits:
        data["edits"] = [asdict(change) for change in leaf.edits]
    return data


def case_from_json(data: Any, *, recorded: bool = False, folder: Path | None = None) -> Case:
    """Raises `InvalidGraphError`, naming the place, unless `data` is a valid case.

    A case that a run `recorded` may rely on the size of a symbol, since the first release let some
    such through. It is read, so that its run opens, and is `invalid` when it runs. `folder` is
    that of the case's file, from which a model's stored files are found.
    """
    shared = ("format", "passes", "seed", "origin", "frontend", "target")
    has_model = isinstance(data, dict) and "model" in data
    if has_model:
        _check_keys(data, ("model",), shared)
    else:
        _check_keys(data, ("inputs", "nodes", "outputs"), ("constants", *shared))
    version = data.get("format", FORMAT)
    require(version == FORMAT, f"format {version!r} is not {FORMAT}; a newer graphcov may read it")
    if has_model:
        case = Case.of_model(_at("model", lambda each: _model(each, folder), data["model"]))
    else:
        case = Case(_graph(data))
        (check_sizes if recorded else check_limits)(case.graph)
    passes = _at("passes", _names, data.get("passes", []))
    check_passes(passes)
    require(isinstance(data.get("origin", ""), str), "origin must be text")
    seed = _at("seed", at_least(0), data.get("seed", 0))
    origin, route = data.get("origin", ""), _route(data)
    return replace(case, seed=seed, passes=passes, origin=origin, route=route)


def target_as_text(target: str | Mapping[str, Any]) -> str:
    return target if isinstance(target, str) else json.dumps(dict(target), sort_keys=True)


def target_from_text(text: str) -> str | dict[str, Any]:
    try:
        return json.loads(text) if text.startswith("{") else text
    except ValueError:  # the compiler will say what is wrong with it
        return text


def _route(data: Mapping[str, Any]) -> Route:
    target = data.get("target", "")
    require(isinstance(target, str | dict), "target must be a name or an object")
    frontend = _at("frontend", one_of(*FRONTENDS), data["frontend"]) if "frontend" in data else ""
    return Route(frontend, target_as_text(target))


def _graph(data: Mapping[str, Any]) -> Graph:
    require(isinstance(data["nodes"], list), "nodes must be a list")
    return Graph(
        inputs=_leaves(data["inputs"], "input"),
        constants=_leaves(data.get("constants", {}), "constant"),
        nodes=tuple(_at(f"node {at}", _node, node) for at, node in enumerate(data["nodes"])),
        outputs=_at("outputs", _names, data["outputs"]),
    )


def _model(data: Any, folder: Path | None) -> Model:
    _check_keys(data, ("frontend", "files", "operators"), ("unknown_size", "is_generated"))
    require(isinstance(data["files"], dict), "files must be an object from name to content")
    for name in data["files"]:
        require(is_file_name(name), f"{name!r} lies outside the model's folder")
    return Model(
        _at("frontend", one_of(*MODEL_FORMATS), data["frontend"]),
        {
            name: _at(name, lambda each: Content.from_json(each, folder), content)
            for name, content in data["files"].items()
        },
        _at("operators", _names, data["operators"]),
        _at("unknown_size", at_least(1), data.get("unknown_size", 1)),
        bool(data.get("is_generated")),
    )


def _at(place: str, parse: Callable[[Any], Parsed], data: Any) -> Parsed:
    try:
        return parse(data)
    except InvalidGraphError as error:
        raise InvalidGraphError(f"{place}: {error}") from None


def _check_keys(data: Any, required: Collection[str], optional: Collection[str] = ()) -> None:
    require(isinstance(data, dict), f"needs an object with {', '.join(required)}")
    for key in data:
        if key not in required and key not in optional:
            raise InvalidGraphError(describe_unknown("key", key, [*required, *optional]))
    for key in required:
        require(key in data, f"the key {key!r} is missing")


def _names(data: Any) -> tuple[str, ...]:
    is_valid = isinstance(data, list) and all(isinstance(name, str) for name in data)
    require(is_valid, "needs a list of names")
    return tuple(data)


def _node(data: Any) -> Node:
    _check_keys(data, ("op", "inputs", "outputs"), ("attrs",))
    attrs = data.get("attrs", {})
    require(isinstance(data["op"], str), "op must be an operator's name")
    require(isinstance(attrs, dict), "attrs must be an object")
    inputs, outputs = (_at(key, _names, data[key]) for key in ("inputs", "outputs"))
    complete = Node(data["op"], inputs, outputs, attrs).attributes
    return Node(data["op"], inputs, outputs, {name: complete[name] for name in attrs})


def _leaves(data: Any, role: str) -> dict[str, Leaf]:
    require(isinstance(data, dict), f"{role}s must be an object from name to tensor")
    return {name: _at(f"{role} {name!r}", _leaf, leaf) for name, leaf in data.items()}


def _leaf(data: Any) -> Leaf:
    sources = ("values", "base64", "draw")
    _check_keys(data, ("shape", "dtype"), (*sources, "edits", "symbols"))
    require(sum(key in data for key in sources) <= 1, "give only one of values, base64 and draw")
    require(isinstance(data["shape"], list), "shape must be a list")
    shape = tuple(_at("shape", at_least(0), size) for size in data["shape"])
    tensor = TensorType(shape, _at("dtype", one_of(*ALL_DTYPES), data["dtype"]))
    check_tensor("it", tensor)
    values = None
    if "values" in data:
        values = _at("values", lambda listed: _listed_values(listed, tensor), data["values"])
    elif "base64" in data:
        values = _packed_values(data["base64"], tensor)
    draw = _at("draw", _draw, data["draw"]) if "draw" in data else None
    require(isinstance(data.get("edits", []), list), "edits must be a list")
    edits = (_at("edit", lambda each: _edit(each, tensor), each) for each in data.get("edits", []))
    symbols = _at("symbols", SYMBOLS, data.get("symbols", []))
    require(len(symbols) in (0, tensor.rank), "symbols needs a name or null for each axis")
    return Leaf(tensor, values, draw, tuple(edits), symbols)


def _listed_values(data: Any, tensor: TensorType) -> np.ndarray:
    require(isinstance(data, list), "must be a flat list")
    require(len(data) == tensor.size, f"{tensor} needs {tensor.size}, but there are {len(data)}")
    if tensor.dtype in ANY_FLOATS:
        with np.errstate(over="ignore"):
            return np.array([real(item) for item in data], tensor.dtype).reshape(tensor.shape)
    limits = None if tensor.dtype == "bool" else np.iinfo(tensor.dtype)
    low, high = (limits.min, limits.max) if limits else (0, 1)
    for item in data:
        if not (isinstance(item, int | float) and low <= item <= high and item == int(item)):
            raise InvalidGraphError(f"{item!r} is no {tensor.dtype}")
    return np.array([int(item) for item in data], tensor.dtype).reshape(tensor.shape)


def _packed_values(text: Any, tensor: TensorType) -> np.ndarray:
    try:
        packed = base64.b64decode(text, validate=True)
        values = np.frombuffer(packed, np.dtype(tensor.dtype).newbyteorder("<"))
        return values.astype(tensor.dtype).reshape(tensor.shape)
    except (TypeError, ValueError):
        raise InvalidGraphError(f"base64 does not hold a {tensor}") from None


def _seed(data: Any) -> int:
    require(0 <= integer(data) < 2**32, "a seed must be from 0 to 4294967295")
    return data


def _draw(data: Mapping[str, Any]) -> Draw:
    _check_keys(data, ("low", "high"), ("seed",))
    low, high = real(data["low"]), real(data["high"])
    require(low <= high and math.isfinite(high - low), "needs a finite range from low to high")
    return Draw(low, high, _seed(data["seed"]) if "seed" in data else None)


def _edit(data: Mapping[str, Any], tensor: TensorType) -> Edit:
    _check_keys(data, ("kind", "seed"), ("axis", "fraction", "amount"))
    require(tensor.dtype in FLOATS and tensor.size, "only floats can be edited, and not none")
    kind, axis = one_of(*get_args(EditKind))(data["kind"]), integer(data.get("axis", 0))
    axis_in(axis, tensor.rank)
    fraction, amount = real(data.get("fraction", 1.0)), real(data.get("amount", 0.0))
    require(0 <= fraction <= 1, "fraction must be from 0 to 1")
    require(math.isfinite(amount) and (amount >= 0 or kind != "noise"), "amount is out of range")
    return Edit(kind, _seed(data["seed"]), axis, fraction, amount)
