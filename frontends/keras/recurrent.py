"""Recurrent layers, unrolled over time, and the wrappers that work along time."""

from collections.abc import Callable, Sequence
from typing import Any

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError, require
from ...graph.tensors import Draw
from .activations import activate
from .core import multiply_by
from .lowering import Lowering, Rule, channel_axis
from .runtime import import_keras
from .trace import is_built_in
from .windows import add_bias, convolve

MAX_TIME_STEPS = 1024

# Takes the cell, one time step and the states. Returns the new states, the output first.
Cell = Callable[[Lowering, Any, Value, Sequence[Value]], list[Value]]


def _simple_cell(graph: Lowering, cell: Any, x: Value, states: Sequence[Value]) -> list[Value]:
    return [activate(graph, cell.activation, _dense_gates(graph, cell, x, states[0]))]


def _lstm_cell(graph: Lowering, cell: Any, x: Value, states: Sequence[Value]) -> list[Value]:
    return _lstm_update(graph, cell, _dense_gates(graph, cell, x, states[0]), states[1])


def _conv_lstm_cell(graph: Lowering, cell: Any, x: Value, states: Sequence[Value]) -> list[Value]:
    fresh = add_bias(graph, cell, convolve(graph, cell, x, cell.kernel))
    remembered = convolve(graph, cell, states[0], cell.recurrent_kernel, padding="same")
    return _lstm_update(graph, cell, graph.apply("add", fresh, remembered), states[1])


def _dense_gates(graph: Lowering, cell: Any, x: Value, hidden: Value) -> Value:
    fresh = add_bias(graph, cell, multiply_by(graph, x, cell.kernel))
    return graph.apply("add", fresh, multiply_by(graph, hidden, cell.recurrent_kernel))


def _lstm_update(graph: Lowering, cell: Any, gates: Value, carry: Value) -> list[Value]:
    enter, forget, candidate, leave = graph.apply_all(
        "split", gates, indices_or_sections=4, axis=channel_axis(cell, gates)
    )

    def gated(gate: Value, x: Value) -> Value:
        return graph.apply("multiply", activate(graph, cell.recurrent_activation, gate), x)

    entering = gated(enter, activate(graph, cell.activation, candidate))
    carry = graph.apply("add", gated(forget, carry), entering)
    return [gated(leave, activate(graph, cell.activation, carry)), carry]


def _gru_cell(graph: Lowering, cell: Any, x: Value, states: Sequence[Value]) -> list[Value]:
    def project(source: Value, gate: int, *, recurrent: bool) -> Value:
        units = slice(gate * cell.units, (gate + 1) * cell.units)
        variable = cell.recurrent_kernel if recurrent else cell.kernel
        kernel = graph.weight(variable, x.dtype, lambda values: values[:, units].T, part=gate)
        y = graph.apply("nn.dense", source, kernel)
        if not cell.use_bias or (recurrent and not cell.reset_after):
            return y
        # With `reset_after`, the bias has a second row for the recurrent side.
        row = int(recurrent)
        bias = graph.weight(
            cell.bias,
            x.dtype,
            lambda values: values.reshape(-1, 3 * cell.units)[row, units],
            part=3 * row + gate,
        )
        return graph.apply("nn.bias_add", y, bias, axis=1)

    def join(gate: int, remembered: Value, activation: Any) -> Value:
        fresh = project(x, gate, recurrent=False)
        return activate(graph, activation, graph.apply("add", fresh, remembered))

    (hidden,) = states
    update, reset = (
        join(gate, project(hidden, gate, recurrent=True), cell.recurrent_activation)
        for gate in (0, 1)
    )
    if cell.reset_after:
        remembered = graph.apply("multiply", reset, project(hidden, 2, recurrent=True))
    else:
        remembered = project(graph.apply("multiply", reset, hidden), 2, recurrent=True)
    candidate = join(2, remembered, cell.activation)
    kept = graph.apply("multiply", update, hidden)
    entering = graph.apply("multiply", graph.combine("subtract", 1, update), candidate)
    return [graph.apply("add", kept, entering)]


# Each cell's step, and how many states it has.
_CELLS: dict[str, tuple[Cell, int]] = {
    "SimpleRNNCell": (_simple_cell, 1),
    "GRUCell": (_gru_cell, 1),
    "LSTMCell": (_lstm_cell, 2),
    "ConvLSTMCell": (_conv_lstm_cell, 2),
}


def _unroll(graph: Lowering, layer: Any, x: Value, initial_state: Any = None) -> list[Value]:
    kind = type(layer.cell)
    if kind.__name__ not in _CELLS or not is_built_in(kind):
        raise InvalidGraphError(f"the cell {kind.__name__} is unsupported")
    if x.shape[1] > MAX_TIME_STEPS:
        raise InvalidGraphError(f"{x.shape[1]} time steps are more than {MAX_TIME_STEPS} to unroll")
    step, state_count = _CELLS[kind.__name__]
    x = graph.cast(x, layer.cell.compute_dtype)
    if initial_state is None:
        states = [_zero_state(graph, layer, x)] * state_count
    else:
        states = [graph.cast(each, x.dtype) for each in import_keras().tree.flatten(initial_state)]
    outputs = []
    for time in sorted(range(x.shape[1]), reverse=layer.go_backwards):
        moment = graph.apply("strided_slice", x, axes=[1], begin=[time], end=[time + 1])
        with graph.inside(layer.cell):
            states = step(graph, layer.cell, graph.apply("squeeze", moment, axis=[1]), states)
        outputs.append(states[0])
    output = graph.apply("stack", *outputs, axis=1) if layer.return_sequences else outputs[-1]
    results = [output, *states] if layer.return_state else [output]
    return [graph.cast(each, layer.compute_dtype) for each in results]


def _zero_state(graph: Lowering, layer: Any, x: Value) -> Value:
    if x.rank == 3:
        shape = (x.shape[0], layer.cell.units)
    else:
        shape, _ = layer.cell.compute_output_shape((x.shape[0], *x.shape[2:]))
    return graph.parameter(shape, x.dtype, draw=Draw(0.0, 0.0))


_DIRECTION_MERGES: dict[str | None, Callable[[Lowering, Value, Value], list[Value]]] = {
    None: lambda graph, *both: list(both),
    "concat": lambda graph, *both: [graph.apply("concat", *both, axis=both[0].rank - 1)],
    "sum": lambda graph, *both: [graph.apply("add", *both)],
    "mul": lambda graph, *both: [graph.apply("multiply", *both)],
    "ave": lambda graph, *both: [graph.combine("divide", graph.apply("add", *both), 2)],
}


def _bidirectional(graph: Lowering, layer: Any, x: Value, initial_state: Any = None) -> list[Value]:
    given = list(initial_state or ())
    half = len(given) // 2
    forward, *forward_states = graph.call(layer.forward_layer, x, given[:half] or None)
    backward, *backward_states = graph.call(layer.backward_layer, x, given[half:] or None)
    forward, backward = (graph.cast(each, layer.compute_dtype) for each in (forward, backward))
    if layer.return_sequences:
        backward = graph.apply("flip", backward, axis=1)
    merged = _DIRECTION_MERGES[layer.merge_mode](graph, forward, backward)
    return [*merged, *forward_states, *backward_states]


def _time_distributed(graph: Lowering, layer: Any, x: Value) -> Value:
    batch, time, *sample = x.shape
    reductions = graph.batch_reductions
    y, *others = graph.call_directly(layer.layer, graph.reshape(x, (batch * time, *sample)))
    require(not others, "an inner layer with several outputs is unsupported")
    # Time has become part of the batch.
    is_per_sample = graph.batch_reductions == reductions
    require(is_per_sample, "an inner layer that works along the batch axis is unsupported")
    return graph.reshape(y, (batch, time, *y.shape[1:]))


LAYERS: dict[str, Rule] = {
    **dict.fromkeys(("RNN", "SimpleRNN", "GRU", "LSTM"), _unroll),
    **{f"ConvLSTM{rank}D": _unroll for rank in (1, 2, 3)},
    "Bidirectional": _bidirectional,
    "TimeDistributed": _time_distributed,
}
