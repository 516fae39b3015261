"""Holds `torch.compile` against eager mode, in the way that PyTorch's bug template asks for."""

from __future__ import annotations

import functools
import re
from typing import Any, Callable

import numpy as np
import torch
from torch._dynamo.callback import on_compile_end, on_compile_start
from torch._dynamo.exc import TorchDynamoException

from ....frontends.torch.embedded.baseline import float64_baseline
from ....frontends.torch.embedded.observing import observe
from ....frontends.torch.embedded.tensors import to_numpy
from ....frontends.writing.check import Mismatch, compare, poisoned_memory
from ....frontends.writing.monitor import Monitor

__all__ = []  # internal


class Comparison:
    """Of one pipeline. `outputs` are their values in float64 and their tolerances.

    A result is wrong only if it fails `assert_close` with the default tolerances, and also lies too
    far from the float64 baseline: a compiler may be more exact than eager mode.
    """

    def __init__(
        self, load: Callable[[], Any], pipeline: str, outputs: Any, gradients: bool
    ) -> None:
        self.load, self.pipeline, self.backward = load, pipeline, "backward" in pipeline
        self.baseline = {f"output {at}": each for at, each in enumerate(outputs)}
        torch.manual_seed(0)
        self.eager = observe(load(), backward=self.backward)
        self.names = [x for x in self.eager if gradients or not x.startswith("gradient")]

    def run(self, backend: str, monitor: Monitor) -> None:
        torch._dynamo.reset()
        on_compile_start(lambda *_: monitor.stage("compile", self.pipeline))
        on_compile_end(lambda *_: monitor.stage("run", self.pipeline))
        wrap = functools.partial(torch.compile, backend=backend, dynamic="dynamic" in self.pipeline)
        program = self.load()
        monitor.stage("compile", self.pipeline)
        torch.manual_seed(0)
        try:
            with poisoned_memory():
                compiled = observe(program, wrap, self.backward)
        except TorchDynamoException as error:
            monitor.stage("compile", self.pipeline)
            if "CppCompileError" in str(error)[:100]:  # whose warnings fill hundreds of lines
                found = re.findall(r"\berror: (.*(?:\n .*){0,2})", str(error))
                error.args = ("CppCompileError: " + "\n".join(found or [str(error)]),)
            raise
        monitor.stage("check", self.pipeline)
        if compiled.keys() != self.eager.keys():
            raise Mismatch(
                f"{self.pipeline}: it gives {list(compiled)}", "shape", self.pipeline, []
            )
        for name in self.names:
            try:
                torch.testing.assert_close(compiled[name], self.eager[name], equal_nan=True)
            except (AssertionError, NotImplementedError) as error:
                if name not in self.baseline:
                    monitor.stage("baseline", self.pipeline)
                    self.baseline = {**float64_baseline(self.load, self.backward), **self.baseline}
                    monitor.stage("check", self.pipeline)
                self.hold_to_baseline(name, compiled[name], error)

    def hold_to_baseline(self, name: str, actual: torch.Tensor, cause: Exception) -> None:
        (right, tolerance), (role, *_, place) = self.baseline[name], name.split()
        tolerance = np.broadcast_to(tolerance, right.shape)
        if role == "gradient":  # which of them a zero times an infinity spoils is not defined
            tolerance = np.where(np.isfinite(right.astype(float)), tolerance, np.inf)
        if difference := compare(to_numpy(actual), right, tolerance):
            kind = {"output": difference[0], "gradient": "gradient"}.get(role, "mutation")
            message = f"{self.pipeline}, {name}, against the float64 baseline: {difference[1]}"
            wrong = [int(place)] if role == "output" else []
            raise Mismatch(f"{message}\n{cause}", kind, self.pipeline, wrong)

    def stage_to_blame(self, error: Exception) -> str:
        """The first that fails alike, when each back end adds one to those before it."""
        quiet = Monitor()
        quiet.stage = lambda name, pipeline="": None
        for backend, stage in (("eager", "dynamo"), ("aot_eager", "aot_autograd")):
            try:
                self.run(backend, quiet)
            except Exception as other:
                if isinstance(other, Mismatch) == isinstance(error, Mismatch):
                    return stage
        return "inductor"


def compare_with_eager(
    load: Callable[[], Any], pipeline: str, outputs: Any, gradients: bool, monitor: Monitor
) -> str:
    """Returns why it could not, if so."""
    monitor.stage("eager", pipeline)
    try:
        comparison = Comparison(load, pipeline, outputs, gradients)
    except RuntimeError as error:
        if "backward" in pipeline:
            return f"no backward pass, since eager mode has none: {str(error)[:100]}"
        raise
    if comparison.backward and not any(x.startswith("gradient") for x in comparison.eager):
        return "no backward pass, since it has no floats to differentiate by"
    try:
        comparison.run("inductor", monitor)
    except Exception as error:
        monitor.enter_pass(stage := comparison.stage_to_blame(error))
        if isinstance(error, Mismatch):
            verdict = f"The back ends eager and aot_eager put the blame on {stage}."
            error.args = (f"{error}\n{verdict}", *error.args[1:])
        raise
    return ""
