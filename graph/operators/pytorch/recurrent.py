"""Recurrent layers, one deep.

The operands are the sequence, the initial states, and for each direction the weights of the input
and of the state, then their biases. The results are the sequence of states, and the last ones.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ...arithmetic import add, multiply, smooth, subtract
from ...bounded import Bounded
from ...errors import require
from ...tensors import Draw, Shape, TensorType
from ..attributes import Attribute, Attributes, flag
from ..entry import Operator, common_dtype, require_shape
from ..sampling import Proposal, Sampler, operand
from .steps import apply

__all__ = []  # internal

# Compilers unroll the steps, and take seconds for each.
MOST_SAMPLED_STEPS = 4
FLAGS = ("has_biases", "bidirectional", "batch_first")

# From the gates' parts that the input and the state give, and the states, to the next states.
Cell = Callable[[Sequence[Bounded], Sequence[Bounded], Sequence[Bounded]], list[Bounded]]


def _gate(x: Bounded) -> Bounded:
    return smooth(lambda v: v, apply("sigmoid", x), absolute=True)


def _plain(
    given: Sequence[Bounded], kept: Sequence[Bounded], _: Sequence[Bounded]
) -> list[Bounded]:
    return [apply("tanh", add(given[0], kept[0]))]


def _gru(
    given: Sequence[Bounded], kept: Sequence[Bounded], old: Sequence[Bounded]
) -> list[Bounded]:
    reset, update = (_gate(add(given[at], kept[at])) for at in (0, 1))
    new = apply("tanh", add(given[2], multiply(reset, kept[2])))
    return [add(new, multiply(update, subtract(old[0], new)))]


def _lstm(
    given: Sequence[Bounded], kept: Sequence[Bounded], old: Sequence[Bounded]
) -> list[Bounded]:
    enter, forget, new, leave = map(add, given, kept)
    cell = add(multiply(_gate(forget), old[1]), multiply(_gate(enter), apply("tanh", new)))
    return [multiply(_gate(leave), apply("tanh", cell)), cell]


def _joined(join: Callable[..., np.ndarray], parts: Sequence[Bounded], axis: int) -> Bounded:
    values, errors = zip(*((each.value, each.error) for each in parts), strict=True)
    return Bounded(join(values, axis), join(errors, axis), parts[0].dtype)


def _item(x: Bounded, at: int) -> Bounded:
    return x.moved(lambda values: values[at])


def _layer(name: str, cell: Cell, gates: int, states: int) -> Operator:
    def shapes(attributes: Attributes, x: TensorType, hidden: int) -> list[Shape]:
        directions, rows = 1 + attributes["bidirectional"], gates * hidden
        weights = [(rows, x.shape[2]), (rows, hidden), *[(rows,)] * 2 * attributes["has_biases"]]
        state = directions, x.shape[not attributes["batch_first"]], hidden
        return [*[state] * states, *weights * directions]

    def infer(attributes: Attributes, x: TensorType, *others: TensorType) -> tuple[TensorType, ...]:
        require(x.size and others and others[0].rank == 3, "needs an element, and initial states")
        state = others[0]
        wanted = shapes(attributes, x, state.shape[2])
        require(state.size and len(others) == len(wanted), f"needs {len(wanted) + 1} inputs")
        for each, shape in zip(others, wanted, strict=True):
            require_shape("a state or weight", each, shape)
        shape = *x.shape[:2], state.shape[0] * state.shape[2]
        return TensorType(shape, common_dtype(x, *others)), *[state] * states

    def parts(x: Bounded, weight: Bounded, *bias: Bounded) -> list[Bounded]:
        whole = apply("nn.dense", x, weight)
        whole = add(whole, *bias) if bias else whole
        return [whole.moved(lambda v, at=at: np.split(v, gates, 1)[at]) for at in range(gates)]

    def reference(attributes: Attributes, x: Bounded, *others: Bounded) -> tuple[Bounded, ...]:
        time, count = int(attributes["batch_first"]), 2 + 2 * attributes["has_biases"]
        x, sequences, lasts = x.moved(lambda v: v.swapaxes(0, time)), [], []
        for direction in range(1 + attributes["bidirectional"]):
            weights = others[states + direction * count :][:count]
            state, order = [_item(each, direction) for each in others[:states]], 1 - 2 * direction
            made = []
            for step in range(len(x.value))[::order]:
                given = parts(_item(x, step), *weights[::2])
                state = cell(given, parts(state[0], *weights[1::2]), state)
                made.append(state[0])
            sequences.append(_joined(np.stack, made[::order], time))
            lasts.append(state)
        ends = (_joined(np.stack, each, 0) for each in zip(*lasts, strict=True))
        return _joined(np.concatenate, sequences, 2), *ends

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        attrs = {key: sampler.coin() for key in FLAGS}
        if x.shape[attrs["batch_first"]] > MOST_SAMPLED_STEPS:
            return Proposal()
        wanted = shapes(attrs, x, sampler.integer(1, 4))
        return Proposal([operand(shape, x.dtype, Draw(-1, 1)) for shape in wanted], attrs)

    return Operator(
        name=f"torch.{name}",
        attributes={key: Attribute(flag, key == "has_biases") for key in FLAGS},
        arity=None,
        infer=infer,
        reference=reference,
        sample=sample,
        dtypes=("float32", "float64"),
        ranks=(3,),
    )


OPERATORS = [
    _layer("rnn_tanh", _plain, 1, 1),
    _layer("gru", _gru, 3, 1),
    _layer("lstm", _lstm, 4, 2),
]
