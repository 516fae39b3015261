"""Takes what TVM made through its own text, and back. Each trip must give the same again."""

from __future__ import annotations

from random import Random
from typing import Any, Callable, Sequence

import tvm
from tvm import s_tir

from .kernels import parsed

__all__ = []  # internal


def replay_traces(kernel: Any, primitives: Sequence[Callable[..., Any]], seed: int) -> Any:
    """Tries some primitives, each on its own, and gives the last that applied as replayed."""
    from tvm.s_tir.schedule.testing import verify_trace_roundtrip

    choices, replayed = Random(seed), None
    for primitive in choices.sample(primitives, 8) * 2:
        schedule = s_tir.Schedule(kernel, seed=seed + 1)
        try:
            block = choices.choice(schedule.get_child_blocks(schedule.get_sblock("root")))
            primitive(schedule, block, choices)
        except Exception:  # a primitive checks its own preconditions
            continue
        replayed = verify_trace_roundtrip(schedule, kernel, text_format=["python", "json"])
    return replayed and replayed.mod["main"]


def lowering_parser(seed: int, with_host_code: bool) -> Any:
    """An instrument that parses the TVMScript of a kernel after one in eight low-level passes."""
    choices = Random(seed)

    class LoweringParser:
        def run_after_pass(self, module: Any, info: Any) -> None:
            kernels = [x for x in module.functions.values() if type(x).__name__ == "PrimFunc"]
            if not with_host_code:  # calling convention 1 is that of packed functions
                kernels = [x for x in kernels if int(x.attrs.get("calling_conv", 0)) != 1]
            if (
                kernels
                and str(info.name).startswith(("tirx.", "s_tir."))
                and choices.random() < 0.125
            ):
                text = choices.choice(kernels).script(show_meta=True)
                parsed(text, check_well_formed=False)

    parser: Any = tvm.ir.instrument.pass_instrument(LoweringParser)
    return parser()
