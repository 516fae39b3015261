"""Rules for ONNX's branches and loops. A loop is unrolled."""

import itertools

from ...graph.builder import Value
from ...graph.errors import require
from .call import Call, Rule

__all__ = []  # internal


def _if(call: Call) -> list[Value]:
    branches = [call.attrs[f"{side}_branch"] for side in ("then", "else")]
    if call.fixed(0) is None:
        pairs = list(zip(*(call.tensors.run(each, []) for each in branches), strict=True))
        if all(one.type == other.type for one, other in pairs):
            return [call.apply("if", call.reshape(call.data, ()), *pair) for pair in pairs]
    return call.tensors.run(branches[not call.number("cond", 0)], [])


def stacked(call: Call, parts: list[Value], axis: int) -> Value:
    require(parts, "a loop that never runs gives its results no shape")
    if parts[0].rank:
        return call.apply("stack", *parts, axis=axis)
    return call.apply("concat", *(call.reshape(part, [1]) for part in parts), axis=axis)


def element(call: Call, sequence: Value, position: int, axis: int = 0) -> Value:
    return call.apply("take", sequence, call.builder.constant(position, "int64"), axis=axis)


def _loop(call: Call) -> list[Value]:
    require(call.has(0) or call.has(1), "the loop never ends")
    state = [call.operand(position) for position in range(2, len(call.node.input))]
    condition = call.operand(1) if call.has(1) else call.builder.constant(True)
    columns: list[list[Value]] = [[] for _ in call.attrs["body"].output[len(state) + 1 :]]
    for turn in range(call.number("M", 0)) if call.has(0) else itertools.count():
        if call.has(1) and not call.tensors.contents(condition).item():
            break
        inputs = [call.builder.constant(turn, "int64"), condition, *state]
        condition, *results = call.tensors.run(call.attrs["body"], inputs)
        state = results[: len(state)]
        for column, result in zip(columns, results[len(state) :], strict=True):
            column.append(result)
    return [*state, *(stacked(call, column, 0) for column in columns)]


def _scan(call: Call) -> list[Value]:
    require(call.opset >= 9, "opset 8's form is not supported")
    count = call.attrs["num_scan_inputs"]
    state, sequences = call.operands[:-count], call.operands[-count:]
    columns: list[list[Value]] = [[] for _ in call.attrs["body"].output[len(state) :]]

    def layouts(side: str, length: int) -> list[tuple[int, int]]:
        lists = (call.attrs.get(f"scan_{side}_{n}", [0] * length) for n in ("axes", "directions"))
        return list(zip(*lists, strict=True))

    inputs = list(zip(sequences, layouts("input", count), strict=True))
    (length,) = {sequence.shape[axis] for sequence, (axis, _) in inputs}
    for turn in range(length):
        elements = [
            element(call, sequence, length - 1 - turn if backwards else turn, axis)
            for sequence, (axis, backwards) in inputs
        ]
        results = call.tensors.run(call.attrs["body"], [*state, *elements])
        state = results[: len(state)]
        for column, result in zip(columns, results[len(state) :], strict=True):
            column.append(result)
    outputs = zip(columns, layouts("output", len(columns)), strict=True)
    return state + [stacked(call, x[::-1] if back else x, axis) for x, (axis, back) in outputs]


RULES: dict[str, Rule] = {"If": _if, "Loop": _loop, "Scan": _scan}
