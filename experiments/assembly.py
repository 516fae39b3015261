"""Builds the parts that a config names."""

import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

import hydra.utils
import numpy as np

from ..conf.schema import Config
from ..coverage.filters import SourceFilter
from ..coverage.protocol import Meter
from ..coverage.select import create_meter
from ..generators.operator_pool import OperatorPool
from ..generators.protocol import Generator
from ..graph.errors import InputError, describe_unknown
from ..runner.fork_server import Sandbox
from ..runner.installation import Installation
from ..runner.interpreter import Interpreter
from ..runner.leaks import LeakCheck
from ..runner.probe import check_target, probe
from ..runner.runner import Runner

CHECKOUT = Path(__file__).parents[1]


def count_workers(config: Config) -> int:
    if config.workers:
        return config.workers
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def operator_pool(config: Config) -> OperatorPool | None:
    return None if config.ops is None else OperatorPool.parse(config.ops)


def create_generator(config: Config) -> Generator:
    options = dict(config.generator)
    target = str(options.pop("_target_", ""))
    try:
        factory = hydra.utils.get_object(target)
    except (ImportError, ValueError) as error:
        raise InputError(
            f"cannot load generator._target_={target} ({error.__cause__ or error}). "
            "Install its package, or add its folder to PYTHONPATH."
        ) from None
    shared = {"model": config.model, "ops": operator_pool(config)}
    options.update({key: value for key, value in shared.items() if value is not None})
    try:
        inspect.signature(factory).bind(**options)
    except TypeError as error:
        if "model" in options and "'model'" in str(error):
            raise InputError(f"the generator {target} does not take a model; omit model=") from None
        raise InputError(f"the generator {target} does not take these keys: {error}") from None
    generator = factory(**options)
    if not callable(getattr(generator, "next_case", None)):
        raise InputError(f"{target} is no generator: it needs a method next_case(random)")
    if hasattr(generator, "save_state") and not hasattr(generator, "restore_state"):
        raise InputError(f"{target} has save_state, so it needs a method restore_state(state)")
    return generator


def find_interpreter(config: Config) -> Interpreter:
    python = config.tvm.python
    # A preset names an environment in the checkout, which should work from any folder.
    if python and not Path(python).exists() and (CHECKOUT / python).exists():
        python = str(CHECKOUT / python)
    return Interpreter.find(python, config.tvm.root, config.coverage.build)


def find_tvm(config: Config) -> Installation:
    tvm = probe(find_interpreter(config))
    if config.tvm.target:
        check_target(tvm, config.frontend, config.tvm.target)
    return tvm


def create_runner(
    config: Config, tvm: Installation, *, meter: Meter | None = None, workers: int | None = None
) -> Runner:
    compilation = tvm.compilation(
        config.frontend,
        levels=config.levels,
        disabled_passes=config.disabled_passes,
        target=config.tvm.target,
        llvm_level=config.llvm_level,
    )
    leaks = (
        LeakCheck.find(config.leaks.library, config.leaks.suppressions)
        if config.sanitizer == "lsan"
        else None
    )
    sandbox = Sandbox(timeout=config.timeout, leaks=leaks, **vars(config.sandbox))
    return Runner(tvm, compilation, sandbox, workers=workers or count_workers(config), meter=meter)


def start_runner(runner: Runner, notify: Callable[[str], None]) -> dict[str, str]:
    """Loads TVM, and says once what the sandbox cannot do on this system."""
    gaps = runner.pool.start()
    if gaps:
        notify(
            f"note: cases run without isolation of {' and '.join(gaps)} "
            f"({next(iter(gaps.values()))}); limits on time and memory still hold."
        )
    return gaps


def find_focus(config: Config, meter: Meter) -> np.ndarray | None:
    """For each of the meter's units, whether it lies within `focus`."""
    if config.focus is None:
        return None
    folders = config.focus if isinstance(config.focus, list) else [config.focus]
    tally = getattr(meter, "tally", None)
    if tally is None or not tally.covered.size:
        raise InputError(
            "focus needs coverage per case: use blocks, python or gcov's default engine"
        )
    sources = {str(folder): SourceFilter((re.escape(str(folder)),)) for folder in folders}
    masks = {folder: tally.within(source) for folder, source in sources.items()}
    for folder, mask in (masks or {"": np.array([])}).items():
        if not mask.any():
            known = sorted({file.rpartition("/")[0] for file in meter.snapshot().files})
            raise InputError(f"focus: {describe_unknown('source folder', folder, known)}")
    return np.logical_or.reduce(list(masks.values()))


def open_meter(
    config: Config, tvm: Installation, work_folder: Path, notify: Callable[[str], None]
) -> Meter:
    options = {**vars(config.coverage), "build": tvm.interpreter.build}
    return create_meter(
        options.pop("meter"), tvm.subject, work_folder=work_folder, notify=notify, **options
    )
