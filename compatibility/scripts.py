"""Scripts as the first release wrote and ran them."""

import re
from dataclasses import dataclass
from typing import Any

from ..compilers.tvm.script import HELPERS, Compilation, script_and_needs
from ..findings.reproducer import failing_alone
from ..frontends.writing import embedding
from ..frontends.writing import script as writing
from ..frontends.writing.monitor import Monitor
from ..graph.values import Evaluated
from ..runner.fork_server import Sandbox
from ..runner.worker.child import ReportingMonitor

__all__ = []  # internal

_START = "from __future__ import annotations\n\n"
_LAUNCH = re.compile(r'\n\nif __name__ == "__main__":\n(    .*\n)*')
_GIVE_GLOBALS = """
if not __import__("inspect").signature(main).parameters:
    def main(monitor, main=main):
        tracing = {{}}
        exec({tracer!r}, tracing)
        globals().update(stage=monitor.stage, INSTRUMENTS=[tracing["pass_tracer"](monitor)])
        main()
"""


@dataclass(frozen=True)
class Script:
    source: str
    needs: frozenset[str]


class Progress(ReportingMonitor):
    def instrument(self) -> Any:
        from ..compilers.tvm.embedded.tracing import pass_tracer  # imports TVM

        return pass_tracer(self)


def stage(name: str, pipeline: str = "") -> None:
    Monitor().stage(name, pipeline)


def support_for(code: str) -> tuple[list[str], list[str]]:
    return embedding.support_for(code, HELPERS)


def emit_script(evaluated: Evaluated, compilation: Compilation) -> Script:
    script, needs = script_and_needs(evaluated, compilation)
    return Script(script.source, frozenset(needs))


def reproducer(script: str, verdict: str, sandbox: Sandbox) -> str:
    body = _LAUNCH.sub("", script.split(_START, 1)[-1])
    return failing_alone(writing.Script(body=body), verdict, sandbox).source


def with_released_globals(source: str) -> str:
    """A `main` that takes no monitor finds `stage` and `INSTRUMENTS` among its globals."""
    imports, definitions = support_for("pass_tracer(")
    return source + _GIVE_GLOBALS.format(tracer="\n".join([*imports, *definitions]))
