"""LEMON behind the generator protocol."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...frontends.keras import MODEL_SUFFIXES
from ...frontends.keras.layer_operators import ADAPTER_OPERATORS, LAYER_OPERATORS
from ...graph.errors import InputError, InvalidGraphError, describe_unknown, require
from ...graph.limits import check_limits
from ...graph.model import Case, Graph
from ..operator_pool import OperatorPool
from ..options import check_choice, check_count, check_flag
from ..protocol import Feedback, Generator
from .guidance import History, Mutant, OperatorChain, admit, spin_roulette
from .insertions import POOLS, Insertions
from .mutations import MUTATIONS, REPLACEMENT_OPERATORS, STRUCTURAL
from .network import Network, draw_seed
from .seeds import DEFAULT_SEEDS, SEEDS, build_seed, load_seed

_MAX_BATCH = 4
_DATA_FORMATS = ("channels_first", "channels_last")


class LemonGenerator(Generator):
    """Mutates a seed model once for each case. `conf/generator/lemon.yaml` has the options."""

    def __init__(
        self,
        *,
        model: str = "all",
        ops: OperatorPool | None = None,
        seeds: Sequence[str] | str = DEFAULT_SEEDS,
        input_size: int | None = None,
        data_format: str = "channels_first",
        mutations: Sequence[str] | str = tuple(STRUCTURAL),
        pool: str = "gencog",
        roulette: bool = False,
        mcmc: bool = False,
        added_weights: int = 2**23,
    ) -> None:
        self.model = str(model)
        names = _names("seeds", seeds) if model == "all" else [self.model]
        self._input_size = (
            input_size if input_size is None else check_count("input_size", input_size)
        )
        self._data_format = check_choice("generator.data_format", data_format, _DATA_FORMATS)
        self._mutations = [
            check_choice("mutation operator", name, MUTATIONS)
            for name in (MUTATIONS if mutations == "all" else _names("mutations", mutations))
        ]
        self._insertions = _insertions(check_choice("generator.pool", pool, POOLS), ops)
        self._roulette = check_flag("roulette", roulette)
        self._chain = OperatorChain() if check_flag("mcmc", mcmc) else None
        self.uses_coverage = roulette or mcmc
        self._added_weights = check_count("added_weights", added_weights, minimum=0)
        files = [name for name in names if name.endswith(MODEL_SUFFIXES)]
        for name in names:
            if name not in files:
                _check_seed(name, input_size, is_model=model != "all")
        self._seeds = {
            name: load_seed(Path(name).expanduser(), input_size=input_size) for name in files
        }
        self._seed_weights: dict[str, int] = {}
        self._pools = {name: [Mutant()] for name in names}
        self._serial = 0
        # The seed and the history of each mutant that awaits feedback, by its case's seed.
        self._pending: dict[str, tuple[str, History]] = {}

    def next_case(self, random: np.random.Generator) -> Case:
        name = list(self._pools)[random.integers(len(self._pools))]
        parent = spin_roulette(self._pools[name], random)
        parent.times_mutated += 1
        if self._chain:
            operator = self._chain.choose(self._mutations, random)
        else:
            operator = self._mutations[random.integers(len(self._mutations))]
        history = (*parent.history, (operator, draw_seed(random)))
        batch_size = int(random.integers(1, _MAX_BATCH + 1))
        self._serial += 1
        origin = f"lemon {name} #{self._serial} {operator}"
        network = self._network_of(name, parent)
        try:
            mutated = self._mutate(network, *history[-1])
            graph = self._lower(name, mutated, batch_size)
        except InvalidGraphError:
            graph = self._lower(name, network, batch_size)
            origin, is_mutant = f"{origin} (unchanged)", False
        else:
            is_mutant = True
            if not self._roulette:
                self._pools[name] = [Mutant(history, network=mutated)]
        seed = draw_seed(random)
        if is_mutant and (self._roulette or self._chain):
            self._pending[str(seed)] = name, history
        return Case(graph, seed=seed, origin=origin)

    def observe(self, feedback: Feedback) -> None:
        seed, origin = str(feedback.case.seed), feedback.case.origin
        # A checkpoint of the first release has them by their origins.
        name, history = self._pending.pop(seed if seed in self._pending else origin, ("", ()))
        if not history or not feedback.new_coverage or feedback.verdict == "invalid":
            return
        if self._chain:
            self._chain.gains[history[-1][0]] += 1
        if self._roulette:
            admit(self._pools[name], Mutant(history))

    def save_state(self) -> dict[str, Any]:
        chain = self._chain or OperatorChain()
        return {
            "serial": self._serial,
            "pools": {
                name: [[_as_lists(mutant.history), mutant.times_mutated] for mutant in pool]
                for name, pool in self._pools.items()
            },
            "pending": {
                key: [name, _as_lists(history)] for key, (name, history) in self._pending.items()
            },
            "chain": [dict(chain.uses), dict(chain.gains), chain.previous],
        }

    def restore_state(self, state: Mapping[str, Any]) -> None:
        self._serial = state["serial"]
        self._pools = {
            name: [Mutant(_as_history(history), times) for history, times in state["pools"][name]]
            for name in self._pools
        }
        self._pending = {
            key: (name, _as_history(history)) for key, (name, history) in state["pending"].items()
        }
        if self._chain:
            uses, gains, previous = state["chain"]
            self._chain = OperatorChain(Counter(uses), Counter(gains), previous)

    def _network_of(self, name: str, mutant: Mutant) -> Network:
        if name not in self._seeds:
            self._seeds[name] = build_seed(
                name, input_size=self._input_size, data_format=self._data_format
            )
        if mutant.network is None:
            network = self._seeds[name]
            for operator, seed in mutant.history:
                network = self._mutate(network, operator, seed)
            mutant.network = network
        return mutant.network

    def _mutate(self, network: Network, operator: str, seed: int) -> Network:
        mutated = MUTATIONS[operator](network, np.random.default_rng(seed), self._insertions)
        if mutated is None:
            raise InvalidGraphError(f"the model has no place for {operator}")
        return mutated

    def _lower(self, name: str, network: Network, batch_size: int) -> Graph:
        """Refuses an oversized mutant, which would spoil all its descendants."""
        if name not in self._seed_weights:
            self._seed_weights[name] = _count_weights(self._seeds[name].to_graph())
        graph = network.to_graph(batch_size)
        check_limits(graph)
        added = _count_weights(graph) - self._seed_weights[name]
        require(added <= self._added_weights, f"the mutant has {added:,} weights more than {name}")
        return graph


def _names(key: str, value: object) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, Sequence) and names and all(isinstance(one, str) for one in names)):
        raise InputError(f"generator.{key} is {value!r}; give a list of one or more names")
    return list(dict.fromkeys(names))


def _check_seed(name: str, input_size: int | None, *, is_model: bool) -> None:
    if name not in SEEDS:
        choices = ["all", *SEEDS] if is_model else SEEDS
        unknown = describe_unknown("lemon model", name, choices)
        raise InputError(f"{unknown}, or the path of a .keras or .h5 file")
    smallest = SEEDS[name].smallest
    if input_size and smallest and input_size < smallest:
        raise InputError(f"generator.input_size is {input_size}; {name} needs {smallest} or more")


def _insertions(pool: str, ops: OperatorPool | None) -> Insertions:
    if ops is not None:
        known = {op for kinds in POOLS[pool] for kind in kinds for op in LAYER_OPERATORS[kind]}
        known.update(REPLACEMENT_OPERATORS, ADAPTER_OPERATORS)
        # The seeds bring operators of their own, so only a pool of no use at all is refused.
        if known.isdisjoint(ops.weights):
            ops.require_within(sorted(known), generator="lemon")
    return Insertions(pool, ops.weights if ops else None)


def _count_weights(graph: Graph) -> int:
    return sum(leaf.type.size for leaf in graph.constants.values())


def _as_lists(history: History) -> list[list[str | int]]:
    return [list(entry) for entry in history]


def _as_history(entries: Sequence[Sequence[Any]]) -> History:
    return tuple((operator, seed) for operator, seed in entries)
