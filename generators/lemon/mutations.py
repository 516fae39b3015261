"""LEMON's twelve mutation operators. Each returns None if the network offers it no place."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ...frontends.keras import import_keras, unallocated_weights
from ...graph.tensors import FLOATS, Edit, EditKind
from .insertions import Insertions, Site
from .network import Layer, Network, Step, Tensor, draw_seed

T = TypeVar("T")
Random = np.random.Generator
Mutation = Callable[[Network, Random, Insertions], Network | None]

_FRACTION = 0.3
_NOISE = 0.1
_HAS_UNITS = re.compile(r"Dense|(Depthwise)?Conv\dD(Transpose)?")
REPLACEMENT_OPERATORS = ("nn.relu", "tanh", "sigmoid", "nn.leakyrelu")


def _pick(random: Random, choices: Sequence[T], weights: Sequence[float] = ()) -> T | None:
    if not choices:
        return None
    chances = np.divide(weights, sum(weights)) if weights else None
    return choices[random.choice(len(choices), p=chances)]


def _non_final(network: Network, steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if not any(y in network.outputs for y in step.outputs)]


def _is_softmax_activated(step: Step) -> bool:
    return step.layer.config.get("activation") == "softmax"


def _before_softmax(network: Network) -> list[Step]:
    return list(itertools.takewhile(lambda step: not _is_softmax_activated(step), network.steps))


def _sites(network: Network) -> list[Step]:
    return _non_final(network, _before_softmax(network))


def _is_unary(step: Step) -> bool:
    return len(step.operands) == len(step.outputs) == 1


def _pick_shape_keeper(network: Network, random: Random) -> Step | None:
    unary = filter(_is_unary, _sites(network))
    return _pick(random, [step for step in unary if step.operands[0].type == step.outputs[0].type])


def _set_activation(network: Network, random: Random, activation: Any) -> Network | None:
    layers = [
        step.layer
        for step in _non_final(network, network.steps)
        if "activation" in step.layer.config and not _is_softmax_activated(step)
    ]
    if (layer := _pick(random, layers)) is None:
        return None
    config = {**layer.config, "activation": activation}
    return network.with_layer(layer, replace(layer, config=config))


def _remove_activation(network: Network, random: Random, _: Insertions) -> Network | None:
    return _set_activation(network, random, "linear")


def _replace_activation(network: Network, random: Random, pool: Insertions) -> Network | None:
    weights = pool.operator_weights or dict.fromkeys(REPLACEMENT_OPERATORS, 1.0)
    allowed = [op for op in REPLACEMENT_OPERATORS if op in weights]
    if (op := _pick(random, allowed, [weights[op] for op in allowed])) is None:
        return None
    if op != "nn.leakyrelu":
        return _set_activation(network, random, op.removeprefix("nn."))
    layers = import_keras().layers
    return _set_activation(network, random, layers.serialize(layers.LeakyReLU(0.01, name="leak")))


def _insert(network: Network, random: Random, pool: Insertions, *, block: bool) -> Network | None:
    tensors = [*network.inputs, *(step.outputs[0] for step in _sites(network))]
    tensors = [x for x in tensors if x.type.dtype in FLOATS and x.type.rank > 1]
    if (tensor := _pick(random, tensors)) is None:
        return None
    fitting = pool.fitting(Site(tensor.type.shape[1:], network.data_format), block=block)
    if not (chosen := _pick(random, fitting, [weight for _, weight in fitting])):
        return None
    added: list[Step] = []
    with unallocated_weights() as keras:
        for kind, arguments in chosen[0]:
            built = getattr(keras.layers, kind)(**arguments, dtype=tensor.type.dtype)
            operand = added[-1].outputs[0] if added else tensor
            added.append(Step.of(built, ((operand,), {}), partial(Layer.of, random=random)))
    return network.with_inserted(tensor, added)


def _copy_layer(network: Network, random: Random, _: Insertions) -> Network | None:
    if (step := _pick_shape_keeper(network, random)) is None:
        return None
    (operand,), (result,) = step.operands, step.outputs
    moved = step.rewired(operand, result)
    twin = Step(replace(step.layer), moved.arguments, (Tensor(result.type),))
    return network.with_inserted(result, [twin])


def _remove_layer(network: Network, random: Random, _: Insertions) -> Network | None:
    step = _pick_shape_keeper(network, random)
    return step and network.without(step)


def _swap_layers(network: Network, random: Random, _: Insertions) -> Network | None:
    groups = defaultdict(list)
    for step in filter(_is_unary, _before_softmax(network)):
        groups[step.operands[0].type, step.outputs[0].type].append(step)
    if (group := _pick(random, [group for group in groups.values() if len(group) > 1])) is None:
        return None
    pair = [group[at] for at in random.choice(len(group), 2, replace=False)]
    return network.with_steps(
        {
            old: replace(new.rewired(new.operands[0], old.operands[0]), outputs=old.outputs)
            for old, new in itertools.permutations(pair)
        }
    )


def _edit(network: Network, layer: Layer, edits: Mapping[int, Edit]) -> Network:
    """`edits` is keyed by the position among the layer's weights."""
    parameters = tuple(
        replace(parameter, edits=(*parameter.edits, edits[at])) if at in edits else parameter
        for at, parameter in enumerate(layer.parameters)
    )
    return network.with_layer(layer, replace(layer, parameters=parameters))


def _shuffle_weights(network: Network, random: Random, _: Insertions) -> Network | None:
    layer = _pick(random, [step.layer for step in network.steps if step.layer.parameters])
    if layer is None or layer.kind not in ("Conv2D", "Dense"):
        return None
    return _edit(network, layer, {0: Edit("shuffle", draw_seed(random), fraction=_FRACTION)})


def _add_noise(network: Network, random: Random, _: Insertions) -> Network | None:
    step = _pick(random, network.steps)
    if step is None or not step.layer.parameters:
        return None
    alone = Network(tuple(dict.fromkeys(step.operands)), (step,), step.outputs).to_graph()
    draws = {leaf.draw.seed: leaf.draw for leaf in alone.constants.values() if leaf.draw}
    sigma, edits = _NOISE, {}
    for at, parameter in enumerate(step.layer.parameters):
        if draw := draws.get(parameter.seed):
            # As in the original, each tensor's deviation scales the sigma of the one before.
            sigma *= (draw.high - draw.low) / math.sqrt(12)
            edits[at] = Edit("noise", draw_seed(random), fraction=_FRACTION, amount=sigma)
    return _edit(network, step.layer, edits) if edits else None


def _layers_with_units(network: Network) -> list[Layer]:
    layers = (step.layer for step in _non_final(network, network.steps))
    return [one for one in layers if _HAS_UNITS.fullmatch(one.kind) and one.config["use_bias"]]


def _edit_units(
    network: Network, random: Random, layers: Sequence[Layer], kind: EditKind, amount: float = 0.0
) -> Network | None:
    # One seed picks the same units of the kernel and of the bias.
    edit = Edit(kind, draw_seed(random), fraction=_FRACTION, amount=amount)
    layer = _pick(random, layers)
    return layer and _edit(network, layer, {0: edit, 1: edit})


def _scale_units(factor: float, network: Network, random: Random, _: Insertions) -> Network | None:
    return _edit_units(network, random, _layers_with_units(network), "scale", factor)


def _swap_units(network: Network, random: Random, _: Insertions) -> Network | None:
    return _edit_units(network, random, _layers_with_units(network)[:1], "swap")


STRUCTURAL: dict[str, Mutation] = {
    "ARem": _remove_activation,
    "ARep": _replace_activation,
    "LA": partial(_insert, block=False),
    "MLA": partial(_insert, block=True),
    "LC": _copy_layer,
    "LR": _remove_layer,
    "LS": _swap_layers,
}
MUTATIONS: dict[str, Mutation] = {
    **STRUCTURAL,
    "WS": _shuffle_weights,
    "GF": _add_noise,
    "NEB": partial(_scale_units, 0.0),
    "NAI": partial(_scale_units, -1.0),
    "NS": _swap_units,
}
