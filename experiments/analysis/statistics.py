"""Statistics of small samples of unknown distribution."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

ALPHA = 0.05
MOST_FOR_EXACT, PERMUTATIONS = 60, 20_000
# The range of n trials misses the true median with chance 2 / 2**n.
FEWEST_FOR_INTERVAL = math.ceil(math.log2(2 / ALPHA))


def median_with_interval(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along the first axis: the median, and the order statistics that hold it with 95% or more.

    With too few samples for that, it gives their range.
    """
    ordered = np.sort(samples, axis=0)
    rank = max(int(stats.binom.ppf(ALPHA / 2, len(ordered), 0.5)), 1)
    return np.median(ordered, axis=0), ordered[rank - 1], ordered[-rank]


def mann_whitney(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The two-sided p-value, and Vargha and Delaney's A12: the chance that `first` is higher."""
    both, options = np.concatenate([first, second]), dict[str, Any]()
    if len(both) <= MOST_FOR_EXACT:
        # SciPy's exact distribution ignores ties, and its default approximates far too early.
        has_ties = len(set(both)) < len(both) and min(len(first), len(second)) > 1
        options["method"] = stats.PermutationMethod(PERMUTATIONS, None, 0) if has_ties else "exact"
    statistic, p_value = np.array(stats.mannwhitneyu(first, second, **options))
    return float(np.nan_to_num(p_value, nan=1.0)), float(statistic) / (len(first) * len(second))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's correction, which bounds the chance of any false difference among all of them."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]


def can_be_significant(first: int, second: int, comparisons: int) -> bool:
    """Whether even complete separation of so many trials would pass the corrected test."""
    return comparisons * 2 / math.comb(first + second, first) < ALPHA
