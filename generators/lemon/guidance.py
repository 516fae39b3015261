"""Upstream LEMON's two heuristics: which model to mutate, and with which operator."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .network import Network

POOL_SIZE = 51

# The mutations that lead from a seed to a mutant, each with the seed of its choices.
History = tuple[tuple[str, int], ...]


@dataclass
class Mutant:
    """`history` decides the mutant; `network` only saves replaying it."""

    history: History = ()
    times_mutated: int = 0
    network: Network | None = None


def spin_roulette(pool: Sequence[Mutant], random: np.random.Generator) -> Mutant:
    weights = np.array([1 / (1 + mutant.times_mutated) for mutant in pool])
    return pool[random.choice(len(pool), p=weights / weights.sum())]


def admit(pool: list[Mutant], mutant: Mutant) -> None:
    """A full pool loses a random member. Feedback brings no generator, so the mutant seeds one."""
    if len(pool) >= POOL_SIZE:
        _, seed = mutant.history[-1]
        del pool[np.random.default_rng([seed, POOL_SIZE]).integers(len(pool))]
    pool.append(mutant)


@dataclass
class OperatorChain:
    """A Metropolis chain over the operators, which favours those with the most gains per use."""

    uses: Counter[str] = field(default_factory=Counter)
    gains: Counter[str] = field(default_factory=Counter)
    previous: str | None = None

    def choose(self, operators: Sequence[str], random: np.random.Generator) -> str:
        ranking = [operators[int(at)] for at in random.permutation(len(operators))]
        ranking.sort(key=lambda name: -self.gains[name] / max(1, self.uses[name]))
        while True:
            rank = int(random.integers(len(ranking)))
            drop = 0 if self.previous is None else rank - ranking.index(self.previous)
            if random.random() < (1 - 1 / len(ranking)) ** drop:
                self.previous = ranking[rank]
                self.uses[self.previous] += 1
                return self.previous
