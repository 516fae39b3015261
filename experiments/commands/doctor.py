"""`graphcov doctor`: what was found, what is missing, and how to fix it."""

import argparse
import importlib.metadata
import importlib.util
import platform
from collections.abc import Callable

import numpy as np

from ...compilers.protocol import Compiler
from ...conf.schema import Config
from ...coverage.cache import cache_folder
from ...coverage.protocol import MeterError
from ...coverage.select import choose_kind
from ...generators.sweep import add_sample
from ...graph.builder import GraphBuilder
from ...graph.errors import InputError
from ...graph.model import Case
from ...graph.operators import OPERATORS, operators_for
from ...runner.cases import Runner
from ...runner.leaks import LeakCheck
from ..configuration import assembly
from ..configuration.composing import compose_config
from ..configuration.overrides import parse_with_overrides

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
    for package, fix in PACKAGES.items():
        _show(package, "found" if importlib.util.find_spec(package) else f"missing; {fix}")
    _show("leak checks", _or_obstacle(lambda: str(LeakCheck.find(config.leaks.library).library)))
    _show("workers", str(assembly.count_workers(config)))
    _show("cache", str(cache_folder()))
    compiler = assembly.find_compiler(config)
    for label, text in compiler.describe():
        _show(label, text)
    with assembly.create_runner(config, compiler, workers=1) as runner:
        _describe_operators(runner)
        _describe_meters(compiler, config)
        gaps = runner.start()
    lacking = "; ".join(f"no isolation of {name} ({reason})" for name, reason in gaps.items())
    fix = "allow unprivileged user namespaces to get it. Limits on time and memory still hold"
    _show("sandbox", f"{lacking}; {fix}" if gaps else "namespaces: no network, read-only files")
    return 0


def _describe_operators(runner: Runner) -> None:
    names = operators_for(runner.compiler.build.frontend)
    lacking = [name for name in names if not _has_operator(runner, name)]
    rest = f"; unsupported: {', '.join(lacking)}" if lacking else ""
    _show("operators", f"{len(names) - len(lacking)} of {len(names)}{rest}")


def _has_operator(runner: Runner, name: str) -> bool:
    random = np.random.default_rng(0)
    for _ in range(10):  # some attributes may be unsupported where the operator is not
        builder = GraphBuilder()
        add_sample(builder, OPERATORS[name], random)
        if runner.supports(Case(builder.build())):
            return True
    return False


def _describe_meters(compiler: Compiler, config: Config) -> None:
    def choose(kind: str) -> str:
        return choose_kind(kind, compiler.subject, compiler.interpreter.build)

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
