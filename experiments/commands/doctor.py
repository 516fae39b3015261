"""`graphcov doctor`: what was found, what is missing, and how to mend it."""

import argparse
import importlib.metadata
import importlib.util
import platform
from collections.abc import Callable

import numpy as np

from ...conf.schema import Config
from ...coverage.cache import cache_folder
from ...coverage.protocol import MeterError
from ...coverage.select import choose_kind
from ...frontends.source import UnsupportedError
from ...generators.sweep import add_sample
from ...graph.builder import GraphBuilder
from ...graph.errors import InputError, InvalidGraphError
from ...graph.model import Case
from ...graph.operators import OPERATORS
from ...graph.tensors import DTYPES
from ...runner.installation import MENDS
from ...runner.leaks import LeakCheck
from ...runner.runner import Runner
from .. import assembly
from ..overrides import parse_with_overrides
from ..settings import compose_config

PACKAGES = {
    "keras": "muffin and lemon need it: pip install keras",
    "tensorflow": "muffin and lemon need it: pip install tensorflow",
    "nnsmith": 'generator=nnsmith needs it: pip install ".[nnsmith]" in the checkout',
}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="graphcov doctor", description="Checks the set-up; exits 2 if a run could not start."
    )
    config = compose_config(parse_with_overrides(parser, arguments)[1])
    machine = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    _show("graphcov", f"{importlib.metadata.version('graphcov')} on {machine}")
    for package, mend in PACKAGES.items():
        _show(package, "found" if importlib.util.find_spec(package) else f"missing; {mend}")
    _show("leak checks", _or_obstacle(lambda: str(LeakCheck.find(config.leaks.library).library)))
    _show("cache", str(cache_folder()))
    tvm = assembly.find_tvm(config)
    _show("TVM", f"{tvm.version} in {tvm.package}, on Python {tvm.python_version}")
    with assembly.create_runner(config, tvm, workers=1) as runner:
        _describe_compiler(runner)
        _describe_meters(runner, config)
        gaps = runner.pool.start()
    lacking = "; ".join(f"no isolation of {name} ({reason})" for name, reason in gaps.items())
    mend = "allow unprivileged user namespaces to get it. Limits on time and memory still hold"
    _show("sandbox", f"{lacking}; {mend}" if gaps else "namespaces: no network, read-only files")
    return 0


def _describe_compiler(runner: Runner) -> None:
    tvm, frontend = runner.tvm, runner.compilation.frontend
    _show("IR", f"{frontend.title()}, pipelines: {', '.join(runner.compilation.pipelines)}")
    for other in MENDS.keys() - tvm.features.keys():
        _show("", f"no {other.title()}: {MENDS[other]}")
    _show("LLVM", f"{tvm.llvm}, target {runner.compilation.target}")
    lacking = [name for name in OPERATORS if not _has_operator(runner, name)]
    for label, known, missing in (
        ("operators", OPERATORS, lacking),
        ("dtypes", DTYPES, tvm.missing(frontend, DTYPES)),
    ):
        rest = f"; unsupported: {', '.join(missing)}" if missing else ""
        _show(label, f"{len(known) - len(missing)} of {len(known)}{rest}")


def _has_operator(runner: Runner, name: str) -> bool:
    random = np.random.default_rng(0)
    for _ in range(10):  # some attributes may be unsupported where the operator is not
        builder = GraphBuilder()
        add_sample(builder, OPERATORS[name], random)
        try:
            return bool(runner.script(Case(builder.build())))
        except (UnsupportedError, InvalidGraphError):
            continue
    return False


def _describe_meters(runner: Runner, config: Config) -> None:
    def choose(kind: str) -> str:
        return choose_kind(kind, runner.tvm.subject, runner.tvm.interpreter.build)

    chosen = choose(config.coverage.meter)
    _show("meter", chosen)
    for kind in ("gcov", "blocks"):
        if kind != chosen:
            _show("", _or_obstacle(lambda kind=kind: f"{choose(kind)} also works"))


def _or_obstacle(find: Callable[[], str]) -> str:
    try:
        return find()
    except (InputError, MeterError) as error:
        return str(error)


def _show(label: str, text: str) -> None:
    print(f"{label:13}{text}", flush=True)
