"""Writes a case as an ONNX model. docs/onnx-writer.md lists the spellings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from ....graph.bounded import Bounded
from ....graph.errors import InvalidGraphError
from ....graph.operators import TORCH_ONLY
from ....graph.outlining import outline
from ....graph.values import Evaluated
from ...writing.source import UnsupportedError
from .steps import LOCAL_DOMAIN, Body, Step, Value, body_of, declare, fill_nodes, fill_tensor
from .style import OLDEST_OPSET, Style
from .walk import Walk
from .writer import OpsetTooOldError, Writer

__all__ = []  # internal

# The writer's own names have an underscore, so these cannot clash with them.
KEPT_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*")
# The first IR versions with initialisers that are no inputs, and with local functions.
INITIALISERS_SINCE, FUNCTIONS_SINCE = 4, 8


@dataclass(frozen=True)
class Written:
    """The graph's inputs and outputs come first, in order; then those that the spelling added."""

    model: onnx.ModelProto
    feeds: dict[str, np.ndarray]  # for each input of the model
    references: list[Bounded]  # for each output of the model


def write_model(evaluated: Evaluated, *, newest_opset: int) -> Written:
    """The same case and seed give the same model.

    Raises `UnsupportedError` if ONNX cannot say the graph up to `newest_opset`, and
    `InvalidGraphError` if ONNX's checker refuses the model or ONNX leaves its run undefined.
    """
    if lacking := TORCH_ONLY.intersection(evaluated.case.operators):
        raise UnsupportedError(f"{min(lacking)} needs frontend=torch")
    newest_opset = min(newest_opset, onnx.defs.onnx_opset_version())
    if newest_opset < OLDEST_OPSET:
        raise UnsupportedError(f"the oldest opset that can be written is {OLDEST_OPSET}")
    style = Style.draw(evaluated.case.seed, newest_opset)
    opset = style.opset
    while True:
        try:
            with np.errstate(all="ignore"):
                written = _write(evaluated, Writer(evaluated.case.seed, style, opset, newest_opset))
            break
        except OpsetTooOldError as error:
            if error.opset > newest_opset:
                raise UnsupportedError(f"{error}, and the newest is {newest_opset}") from None
            opset = error.opset
    try:
        onnx.checker.check_model(written.model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise InvalidGraphError(f"ONNX's checker refuses the written model: {error}") from None
    return written


def _write(evaluated: Evaluated, w: Writer) -> Written:
    graph, walk = evaluated.case.graph, Walk(evaluated, w)
    model, feeds = onnx.ModelProto(producer_name="graphcov"), {}
    model.graph.name = "main"
    for name, leaf in graph.inputs.items():
        value = w.fresh("input", leaf.type.shape, leaf.type.dtype)
        value = walk.values[name] = (
            value._replace(name=name) if KEPT_NAME.fullmatch(name) else value
        )
        w.need_dtype(value.dtype)
        feeds[value.name] = np.asarray(evaluated.values[name])
        sizes = [symbol or size for symbol, size in zip(leaf.symbols, value.shape, strict=False)]
        declare(model.graph.input, value, sizes or None)
    for name in graph.constants:
        walk.start(name)
        walk.values[name] = w.stored(np.asarray(evaluated.values[name]))
    results = walk.write(outline(graph))
    main = body_of(w.steps, walk.as_outputs([*results, *(value for value, _ in w.extras)]))

    free = set(main.free)
    for value, values in w.run_time.items():
        if value.name in free:
            feeds[value.name] = values
            declare(model.graph.input, value)
    for name, values in w.initialisers.items():
        if name in free:
            fill_tensor(model.graph.initializer.add(name=name), values)
    _fill_graph(model.graph, main, w, is_symbolic=bool(graph.input_symbols))
    _fill_imports(model, main, w)
    references = [walk.references[name] for name in graph.outputs]
    return Written(model, feeds, [*references, *(reference for _, reference in w.extras)])


def _fill_graph(graph: onnx.GraphProto, main: Body, w: Writer, *, is_symbolic: bool) -> None:
    """A size that may depend on a symbol is not declared."""

    def sizes(value: Value, *, hidden: bool) -> Sequence[None] | None:
        return [None] * value.rank if hidden else None

    fill_nodes(graph.node, main.steps, w.opset)
    for value in main.outputs:
        declare(graph.output, value, sizes(value, hidden=is_symbolic or w.style.hides_output_sizes))
    outputs = set(main.outputs)
    for step in main.steps if w.style.has_value_info else ():
        for value in step.outputs:
            if value.name and value not in outputs:
                declare(graph.value_info, value, sizes(value, hidden=is_symbolic))


def _called(steps: Sequence[Step], w: Writer) -> Iterator[str]:
    """The local functions that these steps reach, each after those that it calls."""
    for step in steps:
        if step.domain:
            yield from _called(w.functions[step.operator].steps, w)
            yield step.operator
        elif step.operator == "If":
            for branch in step.attributes.values():
                yield from _called(branch.steps, w)


def _fill_imports(model: onnx.ModelProto, main: Body, w: Writer) -> None:
    model.opset_import.add(domain="", version=w.opset)
    versions = [onnx.helper.find_min_ir_version_for(list(model.opset_import))]
    versions += [INITIALISERS_SINCE] if model.graph.initializer else []
    if names := list(_called(main.steps, w)) if w.functions else []:
        model.opset_import.add(domain=LOCAL_DOMAIN, version=1)
        versions.append(FUNCTIONS_SINCE)
    for name in names:
        body = w.functions[name]
        function = model.functions.add(name=name, domain=LOCAL_DOMAIN, input=body.free)
        function.output.extend(each.name for each in body.outputs)
        function.opset_import.extend(model.opset_import)
        fill_nodes(function.node, body.steps, w.opset)
    model.ir_version = max(versions)
