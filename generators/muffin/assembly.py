"""Puts one Keras model together from randomly chosen layers."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...frontends.keras import import_keras
from ...graph.errors import InvalidGraphError
from .layers import GENCOG_LAYERS, RECURRENT, UPSTREAM_LAYERS, LayerRule
from .merges import GENCOG_MERGES, UPSTREAM_MERGES, MergeRule
from .sampler import Sample, Sampler

_MAX_SIZE = 10**6
_MAX_ELEMENTS = 10**8


@dataclass(frozen=True)
class Pool:
    layers: Mapping[str, LayerRule]
    merges: Mapping[str, MergeRule]


POOLS = {
    "gencog": Pool(GENCOG_LAYERS, GENCOG_MERGES),
    "upstream": Pool(UPSTREAM_LAYERS, UPSTREAM_MERGES),
}


@dataclass(frozen=True)
class Tip:
    """A Keras tensor, and the kind of layer that made it."""

    tensor: Any
    kind: str

    @property
    def sample(self) -> Sample:
        return tuple(self.tensor.shape[1:])


class Assembly:
    """`weights` holds the kinds of layer that may be drawn; `used` counts those in the model."""

    def __init__(self, sampler: Sampler, pool: Pool, weights: Mapping[str, float]) -> None:
        self.sampler = sampler
        self.used: Counter[str] = Counter()
        self._keras = import_keras()
        self._pool = pool
        self._weights = weights
        self._inputs: list[Any] = []

    def input(self) -> Tip:
        self._inputs.append(self._keras.Input(self.sampler.sample()))
        return Tip(self._inputs[-1], "Input")

    def model(self, outputs: Sequence[Tip]) -> Any:
        return self._keras.Model(self._inputs, [output.tensor for output in outputs])

    def eligible(self, rank: int, previous: str, among: Iterable[str] | None = None) -> list[str]:
        rules = self._pool.layers
        return [
            kind
            for kind in among or rules
            if kind in self._weights
            and rank in rules[kind].ranks
            and ((after := rules[kind].after) is None or previous in after)
            and (kind != "Bidirectional" or self.eligible(rank, "", RECURRENT))
            and (kind != "TimeDistributed" or self.eligible(rank - 1, ""))
        ]

    def extend(self, tip: Tip, count: int = 1, among: Iterable[str] | None = None) -> Tip:
        """Adds random layers, and skips a place where none may stand."""
        for _ in range(count):
            if kinds := self.eligible(len(tip.sample) + 1, tip.kind, among):
                kind = self._choose(kinds)
                tip = self._call(kind, self._draw(kind, tip.sample), tip.tensor)
        return tip

    def add(self, kind: str, tip: Tip, **arguments: Any) -> Tip:
        return self._call(kind, getattr(self._keras.layers, kind)(**arguments), tip.tensor)

    def project(self, tip: Tip, units: int) -> Tip:
        if len(tip.sample) > 1:
            tip = self.add("Flatten", tip, data_format="channels_last")
        return self.add("Dense", tip, units=units, use_bias=self.sampler.bias())

    def adapt(self, tip: Tip, target: Sample) -> Tip:
        return self.add("Reshape", self.project(tip, math.prod(target)), target_shape=target)

    def merge(self, tips: Sequence[Tip], imposed: Sample | None = None) -> Tip:
        kinds = [
            kind
            for kind, rule in self._pool.merges.items()
            if kind in self._weights
            and (len(tips) == 2 or not rule.binary)
            and (imposed is None or rule.takes_imposed_shape)
        ]
        # The structure needs a merge even if `ops` allows none that fits.
        kind = self._choose(kinds) if kinds else "Add"
        samples, arguments = self._pool.merges[kind].draw(self.sampler, len(tips), imposed)
        operands = [self.adapt(*pair).tensor for pair in zip(tips, samples, strict=True)]
        return self._call(kind, getattr(self._keras.layers, kind)(**arguments), operands)

    def _choose(self, kinds: Sequence[str]) -> str:
        return self.sampler.weighted({kind: self._weights[kind] for kind in kinds})

    def _draw(self, kind: str, sample: Sample, **fixed: Any) -> Any:
        rule = self._pool.layers[kind]
        arguments = {**rule.draw(self.sampler, sample), **fixed}
        if kind == "Bidirectional":
            inner = self._choose(self.eligible(len(sample) + 1, "", RECURRENT))
            arguments["layer"] = self._draw(inner, sample, go_backwards=False)
        elif kind == "TimeDistributed":
            inner = self._choose(self.eligible(len(sample), ""))
            arguments["layer"] = self._draw(inner, sample[1:])
        return getattr(self._keras.layers, rule.keras_class or kind)(**arguments)

    def _call(self, kind: str, layer: Callable[[Any], Any], operands: Any) -> Tip:
        try:
            tip = Tip(layer(operands), kind)
        except ValueError as error:
            raise InvalidGraphError(f"Keras rejects a {kind} layer on its input") from error
        sizes = tip.sample
        if not all(1 <= size <= _MAX_SIZE for size in sizes) or math.prod(sizes) > _MAX_ELEMENTS:
            raise InvalidGraphError(f"a {kind} layer gives the empty or huge sample {sizes}")
        self.used[kind] += 1
        return tip
