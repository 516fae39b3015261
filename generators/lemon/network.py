"""A Keras model as immutable data, so that a mutant shares all it keeps with its parent."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...frontends.keras import Weight, convert_model, import_keras, unallocated_weights
from ...frontends.keras.trace import input_types, trace
from ...graph.model import Graph
from ...graph.tensors import Draw, Edit, Leaf, TensorType


@dataclass(frozen=True, eq=False)
class Tensor:
    type: TensorType


@dataclass(frozen=True)
class Parameter:
    """A weight is a seed and the changes since. The axis of an edit is set when it is lowered."""

    name: str
    seed: int
    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True, eq=False)
class Layer:
    """A Keras layer or operation. Two steps with one `Layer` call one shared layer."""

    keras_class: Any
    config: Mapping[str, Any]
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, built: Any, random: np.random.Generator) -> Self:
        # Copies need names of their own, and state would tie a layer to one batch size.
        config = built.get_config()
        config = {key: config[key] for key in config if key not in ("name", "stateful")}
        parameters = (Parameter(weight.name, draw_seed(random)) for weight in _variables(built))
        return cls(type(built), config, tuple(parameters))

    @property
    def kind(self) -> str:
        return self.keras_class.__name__


@dataclass(frozen=True, eq=False)
class Step:
    """One call of a layer. `arguments` holds the positional and the keyword ones."""

    layer: Layer
    arguments: tuple[Any, Any]
    outputs: tuple[Tensor, ...]

    @classmethod
    def of(cls, built: Any, arguments: tuple[Any, Any], describe: Callable[[Any], Layer]) -> Self:
        keras = import_keras()
        args, kwargs = map_tensors(
            lambda tensor: keras.KerasTensor(tensor.type.shape, tensor.type.dtype), arguments
        )
        results = keras.tree.flatten(built(*args, **kwargs))
        outputs = (Tensor(TensorType(result.shape, result.dtype)) for result in results)
        return cls(describe(built), arguments, tuple(outputs))

    @cached_property
    def operands(self) -> list[Tensor]:
        leaves = import_keras().tree.flatten(self.arguments)
        return [leaf for leaf in leaves if isinstance(leaf, Tensor)]

    def rewired(self, old: Tensor, new: Tensor) -> Self:
        if old not in self.operands:
            return self
        arguments = map_tensors(lambda tensor: new if tensor is old else tensor, self.arguments)
        return replace(self, arguments=arguments)


@dataclass(frozen=True)
class Network:
    """Steps in execution order, with nested models opened."""

    inputs: tuple[Tensor, ...]
    steps: tuple[Step, ...]
    outputs: tuple[Tensor, ...]

    @classmethod
    def of(cls, model: Any, random: np.random.Generator, *, unknown_size: int | None) -> Self:
        """The model's structure, with new weights seeded from `random`."""
        types = input_types(model, batch_size=1, unknown_size=unknown_size)
        inputs = tuple(map(Tensor, types))
        layers: dict[int, Layer] = {}
        steps: list[Step] = []

        def describe(built: Any) -> Layer:
            if id(built) not in layers:
                layers[id(built)] = Layer.of(built, random)
            return layers[id(built)]

        def record(built: Any, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
            steps.append(Step.of(built, (args, kwargs), describe))
            return steps[-1].outputs

        outputs = trace(model, inputs, record, type_of=lambda tensor: tensor.type)
        return cls(inputs, tuple(steps), tuple(outputs))

    @cached_property
    def data_format(self) -> str:
        """That of the first layer that has one."""
        formats = (step.layer.config.get("data_format") for step in self.steps)
        return next(filter(None, formats), "channels_last")

    def with_inserted(self, site: Tensor, added: Sequence[Step]) -> Self:
        """`added` continues `site`, and its last result takes the place of `site`."""
        producers = (at for at, step in enumerate(self.steps, 1) if site in step.outputs)
        position = next(producers, 0)
        later = (step.rewired(site, added[-1].outputs[0]) for step in self.steps[position:])
        return replace(self, steps=(*self.steps[:position], *added, *later))

    def without(self, removed: Step) -> Self:
        old, new = removed.outputs[0], removed.operands[0]
        steps = (step.rewired(old, new) for step in self.steps if step is not removed)
        return replace(self, steps=tuple(steps))

    def with_steps(self, changes: Mapping[Step, Step]) -> Self:
        return replace(self, steps=tuple(changes.get(step, step) for step in self.steps))

    def with_layer(self, old: Layer, new: Layer) -> Self:
        calls = (step for step in self.steps if step.layer is old)
        return self.with_steps({step: replace(step, layer=new) for step in calls})

    def to_graph(self, batch_size: int = 1) -> Graph:
        """Builds the Keras model and converts it."""
        with unallocated_weights() as keras:
            known = {
                tensor: keras.Input(tensor.type.shape[1:], dtype=tensor.type.dtype)
                for tensor in self.inputs
            }
            built: dict[Layer, Any] = {}
            for step in self.steps:
                if (layer := step.layer) not in built:
                    built[layer] = layer.keras_class.from_config(copy.deepcopy(layer.config))
                args, kwargs = map_tensors(known.__getitem__, step.arguments)
                results = keras.tree.flatten(built[layer](*args, **kwargs))
                known.update(zip(step.outputs, results, strict=True))
            model = keras.Model([known[x] for x in self.inputs], [known[y] for y in self.outputs])
            parameters = {
                id(variable): parameter
                for layer, instance in built.items()
                for variable, parameter in zip(_variables(instance), layer.parameters, strict=True)
            }
            return convert_model(
                model,
                batch_size=batch_size,
                weights=lambda weight: _leaf(weight, parameters[id(weight.variable)]),
            )


def draw_seed(random: np.random.Generator) -> int:
    return int(random.integers(2**31))


def _variables(built: Any) -> list[Any]:
    return getattr(built, "weights", [])


def _leaf(weight: Weight, parameter: Parameter) -> Leaf:
    edits = tuple(replace(edit, axis=weight.unit_axis) for edit in parameter.edits)
    return Leaf(weight.type, draw=Draw(*weight.range, parameter.seed + weight.part), edits=edits)


def map_tensors(function: Callable[[Tensor], Any], structure: Any) -> Any:
    return import_keras().tree.map_structure(
        lambda leaf: function(leaf) if isinstance(leaf, Tensor) else leaf, structure
    )
