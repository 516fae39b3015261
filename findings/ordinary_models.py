"""An ONNX model with float32 and ordinary sizes."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from onnx import numpy_helper

from ..frontends.onnx.models.layout import Specimen
from ..frontends.onnx.models.shrinking import declaration, with_outputs
from .ordinary import data_names, grown_shapes, is_ordinary

__all__ = []  # internal

MOST_TRIED = 8  # only an evaluator can tell whether a variant is valid, which takes a process


def is_ordinary_model(specimen: Specimen) -> bool:
    return is_ordinary(_arrays(specimen).values())


def ordinary_models(specimen: Specimen) -> Iterator[Specimen]:
    """They may be malformed, and have no right values yet."""
    arrays, random = _arrays(specimen), np.random.default_rng(0)
    for names in data_names(arrays):
        # A small constant is likely to be a scale or a bound, whose shape and value matter.
        data = {x for x in names if x in specimen.inputs or arrays[x].ndim > 1} or names
        with np.errstate(all="ignore"):
            others = {name: arrays[name].astype("float32") for name in names - data}
        for shapes in itertools.islice(
            grown_shapes({name: arrays[name].shape for name in sorted(data)}), MOST_TRIED
        ):
            drawn = {name: random.uniform(0.1, 2, shape) for name, shape in shapes.items()}
            values = others | {name: np.asarray(x, "float32") for name, x in drawn.items()}
            if is_ordinary((arrays | values).values()):
                yield _with_values(specimen, values)


def _arrays(specimen: Specimen) -> dict[str, np.ndarray]:
    stored = {each.name: numpy_helper.to_array(each) for each in specimen.proto.graph.initializer}
    given = {name: x for name, x in specimen.inputs.items() if isinstance(x, np.ndarray)}
    # An empty constant stands for an operand that is left out.
    return {name: x for name, x in stored.items() if x.size or x.ndim > 1} | given


def _with_values(specimen: Specimen, values: Mapping[str, np.ndarray]) -> Specimen:
    specimen = with_outputs(specimen, specimen.output_names)
    graph = specimen.proto.graph
    for tensor in graph.initializer:
        if tensor.name in values:
            tensor.CopyFrom(numpy_helper.from_array(values[tensor.name], tensor.name))
    for declared in graph.input:
        if declared.name in values:
            axes = [*declared.type.tensor_type.shape.dim]
            new = declaration(declared.name, values[declared.name])
            for old, axis in zip(axes, new.type.tensor_type.shape.dim, strict=False):
                if not old.HasField("dim_value"):
                    axis.CopyFrom(old)
            declared.CopyFrom(new)
    del graph.value_info[:]
    return replace(specimen, inputs={k: values.get(k, x) for k, x in specimen.inputs.items()})
