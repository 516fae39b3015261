"""Tells the monitor which pass is running, so that a crash can be laid to it."""

import functools
from typing import Any

import tvm

__all__ = []  # internal


@functools.lru_cache(maxsize=None)
def shared_tracer(monitor: Any) -> Any:
    return pass_tracer(monitor)


def pass_tracer(monitor: Any) -> Any:
    class PassTracer:
        def run_before_pass(self, module: Any, info: Any) -> None:
            if info.name != "sequential":
                monitor.enter_pass(str(info.name))

        def run_after_pass(self, module: Any, info: Any) -> None:
            if info.name != "sequential":
                monitor.leave_pass()

    tracer: Any = tvm.ir.instrument.pass_instrument(PassTracer)
    return tracer()
