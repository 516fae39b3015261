"""Symbolic dimensions. A case runs at one size, but must be well-typed as a program for any.

That is checked by typing the graph again in several trials, each with other sizes for the symbols.
Two sizes count as equal only if they agree in all trials. A symbol's sizes follow from its name
alone, so the order of inputs and nodes decides nothing.
"""

import functools
import itertools
import math
import random
from collections.abc import Mapping, Sequence
from typing import Any

from .errors import InvalidGraphError, require
from .model import Graph, Node
from .operators import OPERATORS
from .operators.attributes import axes_in
from .tensors import TensorType

# Each symbol grows by each of these, in an order of its own. They are consecutive to tell apart
# two ways of rounding a quotient, and leave out 1, to which an empty axis must not grow.
NEAR_STEPS = range(2, 18)
# Then it grows by about each of these, twice, to get past long strides and inequalities.
FAR_STEPS = (2**18, 2**10)
TRIAL_COUNT = len(NEAR_STEPS) + 2 * len(FAR_STEPS)
# NumPy, which some type rules ask, takes no larger shape. A tensor leaves a trial that needs one.
MOST_ELEMENTS = 2**62

# A tensor's type, and the size of one axis, in each trial that the tensor has not left.
Trials = list[TensorType | None]
Sizes = Sequence[int | None]


class Stretching:
    """`types` holds one stretched type of each tensor whose shape may hold a symbol."""

    def __init__(self) -> None:
        self.types: dict[str, TensorType] = {}
        self.sizes: dict[str, tuple[int, int]] = {}  # of each symbol: real and stretched
        self._trials: dict[str, Trials] = {}
        self._names: dict[str, tuple[int, Sizes]] = {}  # of symbols, and given to expressions

    @classmethod
    def of(cls, graph: Graph) -> "Stretching":
        """Raises `InvalidGraphError` if the graph relies on the size of a symbol."""
        stretching = cls()
        require(
            not any(leaf.symbols for leaf in graph.constants.values()), "a constant has symbols"
        )
        for name, leaf in graph.inputs.items():
            stretching.declare(name, leaf.type, leaf.symbols)
        for position, node in enumerate(graph.nodes):
            try:
                stretching.add(node, graph.types)
            except InvalidGraphError as error:
                raise InvalidGraphError(
                    f"node {position} ({node.op}) fits only some sizes of a symbol "
                    f"(at others, {error}); put a match_cast before it, "
                    "or give one symbol to axes that must be equal"
                ) from None
        return stretching

    def declare(self, name: str, tensor: TensorType, symbols: Sequence[str | None]) -> None:
        if not any(symbols):
            return
        for symbol, size in zip(symbols, tensor.shape, strict=True):
            if symbol and symbol not in self.sizes:
                sizes = [size + step for step in _steps(f"symbol {symbol}")]
                self.sizes[symbol], self._names[symbol] = (size, sizes[-1]), (size, sizes)
            real = self.sizes[symbol][0] if symbol else size
            require(real == size, f"the symbol {symbol!r} is both {real} and {size}")
        keys = {at: f"symbol {symbol}" for at, symbol in enumerate(symbols) if symbol}
        self._store(name, tensor, [tensor] * TRIAL_COUNT, keys)

    def add(self, node: Node, types: Mapping[str, TensorType]) -> None:
        """`types` holds the real types of the node's operands."""
        real = [types[name] for name in node.inputs]
        if node.op == "match_cast":
            self.declare(node.outputs[0], real[0], node.attributes["symbols"])
            return
        if not any(name in self.types for name in node.inputs):
            return
        takes_symbols = OPERATORS[node.op].symbolic or node.attributes.get("inline")
        require(takes_symbols, "it needs static shapes")
        results = node.result_types(real)
        trials = tuple(zip(*map(self._trials_of, node.inputs, real), strict=True))
        stretched = _try_all(node.op, tuple(node.attributes.items()), tuple(real), trials)
        opaque = _opaque_axes(node, real[0].rank, set(self._varying(node.inputs[0], real[0])))
        for slot, (name, result) in enumerate(zip(node.outputs, results, strict=False)):
            keys = {at: f"axis {at} of {name}" for at in opaque}
            self._store(name, result, [each[slot] if each else None for each in stretched], keys)

    def symbols_of(self, name: str, tensor: TensorType) -> tuple[str | None, ...]:
        """A name for each axis that varies: its symbol, or a new one if it is an expression.

        Equal expressions get one name.
        """
        varying = self._varying(name, tensor)
        names = {at: self._name(tensor.shape[at], sizes) for at, sizes in varying.items()}
        return tuple(map(names.get, range(tensor.rank))) if names else ()

    def _trials_of(self, name: str, tensor: TensorType) -> Trials:
        return self._trials.get(name) or [tensor] * TRIAL_COUNT

    def _varying(self, name: str, tensor: TensorType) -> dict[int, Sizes]:
        trials = self._trials.get(name, ())
        axes = ([each.shape[at] if each else None for each in trials] for at in range(tensor.rank))
        return {at: sizes for at, sizes in enumerate(axes) if set(sizes) - {tensor.shape[at], None}}

    def _name(self, real: int, sizes: Sizes) -> str:
        for name, (other_real, others) in self._names.items():
            pairs = zip(sizes, others, strict=True)
            if real == other_real and all(a == b or None in (a, b) for a, b in pairs):
                return name
        names = (f"n{real}_{number}" for number in itertools.count(1))
        name = next(each for each in names if each not in self._names)
        self._names[name] = real, sizes
        return name

    def _store(self, name: str, real: TensorType, trials: Trials, keys: Mapping[int, str]) -> None:
        """The axes in `keys` vary by themselves, each as its key decides."""
        for axis, key in keys.items():
            trials = [
                each and _resized(each, axis, real.shape[axis] + step)
                for each, step in zip(trials, _steps(key), strict=True)
            ]
        self._trials[name] = trials
        self.types[name] = next(filter(None, reversed(trials)), real)


def symbolic_tensors(graph: Graph) -> set[str]:
    """The tensors whose shape may hold a symbol. It checks nothing."""
    names = {name for name, leaf in graph.inputs.items() if any(leaf.symbols)}
    for node in graph.nodes:
        is_cast = node.op == "match_cast"
        if any(node.attributes["symbols"]) if is_cast else not names.isdisjoint(node.inputs):
            names.update(node.outputs)
    return names


@functools.lru_cache(maxsize=1024)
def _steps(key: str) -> tuple[int, ...]:
    """How much a size grows in each trial."""
    # Python keeps this stream the same in every version, which NumPy does not promise.
    draw = random.Random(key.encode(errors="backslashreplace")).random
    steps = sorted(NEAR_STEPS, key=lambda _: draw())
    for scale in FAR_STEPS:
        # Of two sizes, each is thus the larger one once.
        shift = int(draw() * scale / 2)
        steps += [scale + shift, scale - shift]
    return tuple(steps)


def _resized(tensor: TensorType, axis: int, size: int) -> TensorType:
    return TensorType((*tensor.shape[:axis], size, *tensor.shape[axis + 1 :]), tensor.dtype)


@functools.lru_cache(maxsize=1024)
def _try_all(
    op: str,
    attributes: tuple[tuple[str, Any], ...],
    real: tuple[TensorType, ...],
    trials: tuple[tuple[TensorType | None, ...], ...],
) -> list[Sequence[TensorType] | None]:
    """Cached, since a node is checked when it is tried, added, varied and run."""
    node = Node(op, (), (), dict(attributes))
    results = node.result_types(list(real))
    return [_try(node, operands, real, results) for operands in trials]


def _try(
    node: Node,
    trial: Sequence[TensorType | None],
    real: Sequence[TensorType],
    real_results: Sequence[TensorType],
) -> Sequence[TensorType] | None:
    """The node's result types in one trial."""
    operands = [each for each in trial if each]
    if len(operands) < len(trial):
        return None
    try:
        results = node.result_types(operands)
    except InvalidGraphError as error:
        aligned = itertools.zip_longest(*(each.shape[::-1] for each in operands), fillvalue=1)
        if math.prod(max(1, *sizes) for sizes in aligned) > MOST_ELEMENTS:
            return None
        try:
            results = _if_divisible(node, operands, real, real_results)
        except InvalidGraphError:
            raise error from None
    _require_ranks(results, real_results)
    return results


def _if_divisible(
    node: Node,
    operands: Sequence[TensorType],
    real: Sequence[TensorType],
    real_results: Sequence[TensorType],
) -> list[TensorType]:
    """A node may rely on what divides a size, as a reshape to [-1, 2] does. Its result rounds down.

    Multiplying every step by one factor restores the divisors, and keeps unequal sizes unequal.
    """
    factor = 120 * math.lcm(*(size for each in real for size in each.shape if size))

    def scaled(tensor: TensorType, origin: TensorType, times: int, over: int) -> TensorType:
        pairs = zip(tensor.shape, origin.shape, strict=True)
        return TensorType(tuple(n + (size - n) * times // over for size, n in pairs), tensor.dtype)

    results = node.result_types(
        [scaled(*pair, factor, 1) for pair in zip(operands, real, strict=True)]
    )
    _require_ranks(results, real_results)
    return [scaled(*pair, 1, factor) for pair in zip(results, real_results, strict=True)]


def _require_ranks(results: Sequence[TensorType], real: Sequence[TensorType]) -> None:
    require([each.rank for each in results] == [each.rank for each in real], "its rank varies")


def _opaque_axes(node: Node, rank: int, varying: set[int]) -> set[int]:
    """The axes whose size is a minimum or a condition, which no compiler need see through."""
    attributes = node.attributes
    if "begin" in attributes:
        return varying & set(axes_in(attributes["axes"], rank))
    if node.op == "split":
        return varying & {attributes["axis"] % rank}
    if attributes.get("ceil_mode"):
        letters = {attributes["layout"][at] for at in varying} - set("NC")
        return set(map((attributes["out_layout"] or attributes["layout"]).index, letters))
    return set()
