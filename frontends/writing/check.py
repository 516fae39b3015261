"""The result check. Every script embeds this code, so it needs only NumPy."""

from __future__ import annotations

import contextlib
import ctypes
from typing import Iterator

import numpy as np

__all__ = []  # internal


class Mismatch(AssertionError):
    """Holds a message, the kind of difference, a pipeline that fails alone, the wrong outputs."""

    def __str__(self) -> str:
        return self.args[0]


@contextlib.contextmanager
def poisoned_memory() -> Iterator[None]:
    """Has glibc fill new memory with 0x7a, so an output that is never written cannot be right."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: 0)
    mallopt(-6, 0x85)  # M_PERTURB
    try:
        yield
    finally:
        mallopt(-6, 0)


def compare(
    actual: np.ndarray, expected: np.ndarray, tolerance: np.ndarray
) -> tuple[str, str] | None:
    """Describes the first difference. An infinite tolerance leaves its element unchecked."""
    for kind in ("dtype", "shape"):
        if getattr(actual, kind) != getattr(expected, kind):
            return kind, f"{kind} is {getattr(actual, kind)}, expected {getattr(expected, kind)}"
    if actual.dtype == bool:  # a byte such as 0x7a must not pass for True
        actual, expected = actual.view("uint8"), expected.view("uint8")
    kind, right = "value", actual == expected
    is_float = "float" in actual.dtype.name
    if is_float or actual.dtype.kind in "iu":
        with np.errstate(all="ignore"):
            distance = np.abs(actual.astype(float) - expected.astype(float))
        # As floats, large integers that differ may be equal.
        right = right | ((distance <= tolerance) & (is_float | (tolerance >= 1)))
    if is_float:
        right = right | (np.isnan(actual) & np.isnan(expected))
        if (np.isnan(actual) != np.isnan(expected))[np.isfinite(tolerance)].any():
            kind = "nan"
    wrong = np.argwhere(~(right | np.isinf(tolerance)))
    if not len(wrong):
        return None
    at = tuple(wrong[0].tolist())
    return kind, (
        f"{len(wrong)} of {actual.size} elements are wrong; at {list(at)} it is {actual[at]!s}, "
        f"expected {expected[at]!s} +/- {tolerance[at]:.2g}"
    )


def check(results: dict[str, list], expected: list, tolerances: list, by: str = "NumPy") -> None:
    """Holds each pipeline's outputs against the reference, then against the first pipeline's."""
    for source, wanted in [(by, expected), next(iter(results.items()))]:
        found = []
        for pipeline, outputs in results.items():
            if len(outputs) != len(wanted):
                raise Mismatch(f"{pipeline}: {len(outputs)} outputs", "shape", pipeline, [])
            for at, (output, right) in enumerate(zip(outputs, wanted)):
                if expected[at] is None:  # not even its shape is known
                    continue
                difference = compare(output, right, np.broadcast_to(tolerances[at], right.shape))
                if difference:
                    line = f"{pipeline}, output {at}, against {source}: {difference[1]}"
                    found.append((line, difference[0], pipeline, at))
        if found:
            lines, kinds, pipelines, positions = zip(*found)
            alone = pipelines[0] if wanted is expected else ""
            raise Mismatch("\n".join(lines[:10]), kinds[0], alone, sorted(set(positions)))
