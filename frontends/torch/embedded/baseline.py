"""Right values, and how far a compiler may stray from them, for what has no NumPy reference."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from .observing import observe
from .tensors import tensors_in, to_numpy

__all__ = []  # internal


class Meddling(TorchDispatchMode):
    """Calls `apply` for every operator, also in the branches of a `cond`."""

    supports_higher_order_operators = True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not torch.ops.higher_order.cond:
            return self.apply(func, args, kwargs or {})
        with self:
            return args[1 if args[0] else 2](*args[3])

    def apply(self, func: Any, args: Any, kwargs: Any) -> Any:
        raise NotImplementedError


class InFloat64(Meddling):
    """Every operator computes in float64, even after a cast to another float."""

    def apply(self, func: Any, args: Any, kwargs: Any) -> Any:
        args, kwargs = tree_map(self.widen, (args, kwargs))
        return tree_map(self.widen, func(*args, **kwargs))

    @staticmethod
    def widen(value: Any) -> Any:
        if isinstance(value, torch.dtype) and value.is_floating_point:
            return torch.float64
        return value.double() if torch.is_tensor(value) and value.is_floating_point() else value


class WithRoundingErrors(Meddling):
    """Every operator reads operands that are off by up to an epsilon. Whole numbers stay exact."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.random = torch.Generator().manual_seed(seed)

    def apply(self, func: Any, args: Any, kwargs: Any) -> Any:
        if not (func.is_view or func._schema.is_mutable):
            args = tree_map(self.disturb, args)
        return func(*args, **kwargs)

    def disturb(self, x: Any) -> Any:
        if not (torch.is_tensor(x) and x.is_floating_point() and x.itemsize > 1):
            return x
        noise = torch.rand(x.shape, generator=self.random, dtype=torch.float64) * 2 - 1
        moved = x.double() * (1 + torch.finfo(x.dtype).eps * noise * (x != x.round()))
        return torch.empty_like(x).copy_(moved)


class WithAllDraws(Meddling):
    """Every random result is this number. Other seeds would seldom show a rare event."""

    def __init__(self, value: int) -> None:
        super().__init__()
        self.value = value

    def apply(self, func: Any, args: Any, kwargs: Any) -> Any:
        before, result = torch.get_rng_state(), func(*args, **kwargs)
        for each in [] if torch.equal(before, torch.get_rng_state()) else tensors_in(result):
            each.fill_(self.value)
        return result


def float64_baseline(load: Callable[[], Any], backward: bool = False) -> dict[str, Any]:
    """For all that `observe` sees: the values in float64, and a tolerance for each.

    That is a multiple of how far eager mode lies from them, as it is and with rounding errors. It
    is infinite for what depends on chance, and if no such run succeeds.
    """

    def observed(modes: list[Meddling], widen: bool = False) -> list[dict[str, torch.Tensor]]:
        found = []
        for mode in modes:
            model, *inputs = load()
            with contextlib.suppress(Exception):  # not every operator takes float64, or a mode
                if widen:
                    model, inputs = model.double(), tree_map(InFloat64.widen, inputs)
                with mode:
                    found.append(observe((model, *inputs), backward=backward))
        return found

    state = torch.manual_seed(0).get_state()
    eager, draws = observe(load(), backward=backward), []
    if not torch.equal(state, torch.get_rng_state()):
        draws = [observe(load(), backward=backward), *observed([WithAllDraws(0), WithAllDraws(1)])]
    (wide,) = observed([InFloat64()], widen=True) or [eager]
    runs, found = observed([WithRoundingErrors(seed) for seed in range(4)]), {}
    for name, tensor in eager.items():
        values, others = to_numpy(tensor), [each[name] for each in (wide, eager, *runs)]
        is_random = any(to_numpy(each[name]).tobytes() != values.tobytes() for each in draws)
        if is_random or not runs or any(each.shape != tensor.shape for each in others):
            found[name] = values, np.full(values.shape, np.inf)
        else:
            found[name] = baseline_of(tensor, others)
    return found


def baseline_of(eager: torch.Tensor, runs: list[torch.Tensor]) -> tuple[np.ndarray, np.ndarray]:
    """The first of `runs` is the one in float64."""
    if not eager.is_floating_point():
        is_open = torch.stack([each.to(eager.dtype) != eager for each in runs]).any(0)
        if eager.is_complex():  # these are only compared with eager mode, if at all
            is_open = torch.ones_like(is_open)
        return to_numpy(eager), np.where(is_open.numpy(), np.inf, 0.0)
    right, *others = (each.double().numpy() for each in runs)
    with np.errstate(all="ignore"):
        is_same = [(each == right) | (np.isnan(each) & np.isnan(right)) for each in others]
        distances = np.where(is_same, 0.0, np.abs(np.array(others) - right))
        distance = np.nan_to_num(distances, nan=np.inf, posinf=np.inf).max(0)
        sizes = np.nan_to_num(np.abs(right), posinf=0.0)
        # An element whose few runs happen to agree is held to what is usual in its tensor. A
        # compiler's own sums and functions may lose more digits than eager mode's.
        usual = np.median(distance) if distance.size else 0.0
        share = torch.finfo(eager.dtype).eps ** 0.6
        floor = share * (sizes + (np.median(sizes) if sizes.size else 0.0))
        return to_numpy(runs[0].to(eager.dtype)), np.asarray(
            6 * np.maximum(distance, usual) + floor
        )


def checked_part(expected: list[np.ndarray], tolerances: list[np.ndarray], least: float) -> float:
    """The share of values whose tolerance is at most a quarter of their size, or the usual one.

    A float has at least the tolerance `least`.
    """
    count = 0
    for values, tolerance in zip(expected, tolerances):
        sizes = np.nan_to_num(np.abs(values).astype(float), posinf=0.0)
        usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        tolerance = np.maximum(tolerance, least * ("float" in values.dtype.name))
        count += np.count_nonzero(tolerance <= np.maximum(sizes, usual) / 4)
    total = sum(values.size for values in expected)
    return float(count / total) if total else 1.0
