"""Decides which parents are varied."""

from collections.abc import Callable

from .corpus import Corpus, Parent

__all__ = []  # internal

LEAST_SECONDS = 0.03  # that making a variant takes

# A parent's weight, which must be positive. The lightest also leave a full corpus first.
Scheduler = Callable[[Parent, Corpus], float]


def rare_first(parent: Parent, corpus: Corpus) -> float:
    rarity = sum(worth / max(corpus.seen[name], 1) for name, worth in parent.owns.items())
    return rarity / (1 + parent.trials) ** 2 / (LEAST_SECONDS + parent.seconds)
