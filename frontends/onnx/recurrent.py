"""Rules for ONNX's recurrent layers, which are unrolled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...graph.builder import Value
from ...graph.errors import require
from ...graph.limits import MAXIMUM_NODES
from .call import Call, Rule
from .control import element, stacked

__all__ = []  # internal

_ACTIVATIONS = {b"Relu": "nn.relu", b"Sigmoid": "sigmoid", b"Tanh": "tanh"}


@dataclass(frozen=True)
class _Direction:
    """The weights of one direction, each cut into its gates."""

    call: Call
    activations: list[str]
    kernels: tuple[Value, ...]
    recurrent: tuple[Value, ...]
    biases: tuple[Value, ...]  # those of the kernels, then the recurrent ones
    peepholes: tuple[Value, ...]

    def from_input(self, gate: int, x: Value) -> Value:
        return self._dense(x, self.kernels[gate], gate)

    def from_state(self, gate: int, hidden: Value) -> Value:
        return self._dense(hidden, self.recurrent[gate], gate + len(self.kernels))

    def gate(self, gate: int, x: Value, hidden: Value, cell: Value | None = None) -> Value:
        total = self.call.apply("add", self.from_input(gate, x), self.from_state(gate, hidden))
        if cell and self.peepholes:
            seen = self.call.apply("multiply", cell, self.peepholes[gate])
            return self.call.apply("add", total, seen)
        return total

    def activate(self, which: int, x: Value) -> Value:
        if limit := self.call.attrs.get("clip"):
            x = self.call.apply("clip", x, min=-limit, max=limit)
        return self.call.apply(self.activations[which], x)

    def mix(self, one: Value, weight: Value, other: Value, other_weight: Value) -> Value:
        products = (self.call.apply("multiply", *x) for x in ((one, weight), (other, other_weight)))
        return self.call.apply("add", *products)

    def _dense(self, x: Value, weight: Value, bias: int) -> Value:
        product = self.call.apply("nn.dense", x, weight)
        return self.call.apply("add", product, self.biases[bias]) if self.biases else product


def _plain_step(way: _Direction, x: Value, hidden: Value) -> list[Value]:
    return [way.activate(0, way.gate(0, x, hidden))]


def _gru_step(way: _Direction, x: Value, hidden: Value) -> list[Value]:
    apply = way.call.apply
    update, reset = (way.activate(0, way.gate(gate, x, hidden)) for gate in range(2))
    if way.call.attrs.get("linear_before_reset"):
        recalled = apply("multiply", reset, way.from_state(2, hidden))
    else:
        recalled = way.from_state(2, apply("multiply", reset, hidden))
    new = way.activate(1, apply("add", way.from_input(2, x), recalled))
    return [way.mix(new, apply("subtract", 1, update), hidden, update)]


def _lstm_step(way: _Direction, x: Value, hidden: Value, cell: Value) -> list[Value]:
    way.call.require("input_forget", 0)
    enter, forget = (way.activate(0, way.gate(gate, x, hidden, cell)) for gate in (0, 2))
    cell = way.mix(cell, forget, way.activate(1, way.gate(3, x, hidden)), enter)
    leave = way.activate(0, way.gate(1, x, hidden, cell))
    # The cell's state is not clipped.
    return [way.call.apply("multiply", leave, way.call.apply(way.activations[2], cell)), cell]


def _unroll(
    step: Callable[..., list[Value]], gates: int, defaults: list[bytes], call: Call
) -> list[Value]:
    direction = call.require("direction", "forward", "reverse", "bidirectional")
    backwards = [False, True] if direction == "bidirectional" else [direction == "reverse"]
    names = call.attrs.get("activations", defaults * 2)
    require(set(names) <= _ACTIVATIONS.keys(), "only Relu, Sigmoid and Tanh are supported in it")
    batch_first = call.require("layout", 0, 1)
    length, batch = call.data.shape[batch_first], call.data.shape[1 - batch_first]
    require(length <= MAXIMUM_NODES, f"{length} steps are too many to unroll")
    zeros = call.broadcast(call.scalar(0), [batch, call.operand(2).shape[-1]])

    def cut(position: int, at: int, count: int) -> tuple[Value, ...]:
        if not call.has(position):
            return ()
        whole = element(call, call.operand(position), at)
        return call.builder.apply_all("split", whole, indices_or_sections=count, axis=0)

    def if_running(turn: int, new: Value, old: Value) -> Value:
        if not call.has(4):
            return new
        lengths = call.reshape(call.operand(4), [batch, 1])
        return call.apply("where", call.apply("greater", lengths, turn), new, old)

    sequences, finals = [], []
    for at, is_backwards in enumerate(backwards):
        own = [_ACTIVATIONS[name] for name in names[at * len(defaults) :]]
        way = _Direction(
            call, own, cut(1, at, gates), cut(2, at, gates), cut(3, at, 2 * gates), cut(7, at, 3)
        )
        state = [
            element(call, call.operand(position), at, batch_first) if call.has(position) else zeros
            for position in ((5, 6) if step is _lstm_step else (5,))
        ]
        outputs = [zeros] * length
        for turn in range(length)[:: -1 if is_backwards else 1]:
            new = step(way, element(call, call.data, turn, batch_first), *state)
            state = [if_running(turn, *pair) for pair in zip(new, state, strict=True)]
            outputs[turn] = if_running(turn, new[0], zeros)
        sequences.append(stacked(call, outputs, batch_first))
        finals.append([if_running(0, each, zeros) for each in state])
    states = (stacked(call, list(each), batch_first) for each in zip(*finals, strict=True))
    return [stacked(call, sequences, 1 + batch_first), *states]


RULES: dict[str, Rule] = {
    "GRU": partial(_unroll, _gru_step, 3, [b"Sigmoid", b"Tanh"]),
    "LSTM": partial(_unroll, _lstm_step, 4, [b"Sigmoid", b"Tanh", b"Tanh"]),
    "RNN": partial(_unroll, _plain_step, 1, [b"Tanh"]),
}
