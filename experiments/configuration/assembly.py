"""Builds the parts that a config names."""

import inspect
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import hydra.utils

from ...compilers.interpreter import Interpreter
from ...compilers.protocol import Compiler
from ...conf.schema import KEYS, Config
from ...coverage.protocol import Meter
from ...coverage.select import create_meter
from ...generators.hooks import check_generator
from ...generators.operator_pool import OperatorPool
from ...generators.protocol import Generator
from ...graph.errors import InputError
from ...runner.cases import Runner
from ...runner.fork_server import Sandbox
from ...runner.leaks import LeakCheck
from .composing import changed_keys, preset_behind
from .focus import passes_in_focus
from .plugins import describe_import_failure
from .processors import count_processors
from .versions import VERSION, check_own_files, install

__all__ = []  # internal

CHECKOUT = Path(__file__).parents[2]

# It logs a failure to load a class, which is raised and reported anyway.
logging.getLogger("hydra.utils").disabled = True


def count_workers(config: Config) -> int:
    return config.workers or count_processors()


def operator_pool(config: Config) -> OperatorPool | None:
    return None if config.ops is None else OperatorPool.parse(config.ops)


def create_generator(config: Config, model_format: str | None = None) -> Generator:
    """By default, for the format that the configured compiler takes."""
    options = dict(config.generator)
    target = str(options.pop("_target_", ""))
    shared = {"model": config.model, "ops": operator_pool(config)}
    options.update({key: value for key, value in shared.items() if value is not None})
    keys = {name: name if name in shared else f"generator.{name}" for name in options}
    offered = {
        "model_format": lambda: (
            outline_compiler(config).model_format if model_format is None else model_format
        )
    }
    return check_generator(_create("generator", target, options, keys, offered), target)


def create_compiler(config: Config) -> Compiler:
    """It does not start the compiler, but installs the release that `compiler.version` names."""
    compiler = outline_compiler(config)
    if compiler.releases and config.compiler.get("version") is not None:
        return outline_compiler(config, install(config, compiler))
    return compiler


def outline_compiler(config: Config, installed: Path | None = None) -> Compiler:
    """It installs nothing. The compiler gets its own keys, and the shared ones that are set."""
    target, options, keys = config.compiler["_target_"], {}, {}
    if not target:
        raise InputError("compiler._target_ has no value; name your class, as in package.Class")
    for key, value in changed_keys(config, Config()).items():
        own = key.removeprefix("compiler.") if key.startswith("compiler.") else ""
        if (name := KEYS[key].argument or own) not in ("", "_target_"):
            options[name], keys[name] = value, key
    if config.sanitizer == "oclgrind":  # unlike lsan, it is part of the script
        options["sanitizer"], keys["sanitizer"] = config.sanitizer, "sanitizer=oclgrind"
    # A class without releases may take `version` as its own option.
    if "version" in options and getattr(_load("compiler", target), "releases", None):
        del options["version"]
    if installed:
        options["python"], keys["python"] = str(installed), VERSION
    python = options.get("python")
    # A preset names an environment in the checkout, which should work from any folder.
    if python and not Path(python).exists() and (CHECKOUT / python).exists():
        options["python"] = str(CHECKOUT / python)
    compiler = _create("compiler", target, options, keys, {})
    if not isinstance(compiler, Compiler):
        raise InputError(f"{target} is no compiler: derive it from graphcov.api.Compiler")
    return compiler


def _load(kind: str, target: str) -> Any:
    try:
        return hydra.utils.get_object(target)
    except (ImportError, ValueError) as error:
        failure = describe_import_failure(error.__cause__ or error)
        raise InputError(f"cannot load {kind}._target_={target}{failure}") from None


def _create(
    kind: str,
    target: str,
    options: Mapping[str, Any],
    keys: Mapping[str, str],
    offered: Mapping[str, Callable[[], Any]],
) -> Any:
    """`keys` has the config key behind each option. What is `offered` is passed if it is named."""
    factory = _load(kind, target)
    if inspect.isabstract(factory):
        lacking = " and ".join(sorted(factory.__abstractmethods__))
        raise InputError(f"{target} is no {kind}: it lacks {lacking}")
    if not callable(factory):
        raise InputError(f"{target} is no {kind}: name a class, as in package.Class")
    signature = inspect.signature(factory)
    for name in options:
        try:
            signature.bind_partial(**{name: None})
        except TypeError:
            advice = _advise(kind, target, keys[name], keys, signature)
            raise InputError(f"the {kind} {target} does not take {keys[name]}; {advice}") from None
    try:
        signature.bind(**options)
    except TypeError as error:
        raise InputError(
            f"the {kind} {target} needs more keys: {error}; add it as +{kind}.KEY=VALUE"
        ) from None
    wanted = {name: find() for name, find in offered.items() if name in signature.parameters}
    return factory(**(wanted | dict(options)))


def _advise(
    kind: str, target: str, refused: str, keys: Mapping[str, str], signature: inspect.Signature
) -> str:
    if target.startswith("graphcov.") or not refused.startswith(f"{kind}."):
        return "omit it"
    if preset := preset_behind(kind, refused, keys.values()):
        return f"that is a key of {kind}={preset}, so write {kind}=custom"
    taken = ", ".join(signature.parameters)
    return f"omit it, or choose from: {taken}" if taken else "omit it"


def find_interpreter(config: Config) -> Interpreter:
    return create_compiler(config).interpreter


def find_compiler(config: Config) -> Compiler:
    """One whose probe has passed."""
    compiler = create_compiler(config)
    compiler.build = compiler.probe()
    if compiler.releases and config.compiler.get("version"):
        check_own_files(compiler)
    compiler.interpreter.mark_used()
    return compiler


def create_runner(
    config: Config, compiler: Compiler, *, meter: Meter | None = None, workers: int | None = None
) -> Runner:
    workers = workers or count_workers(config)
    return Runner(compiler, create_sandbox(config), workers=workers, meter=meter)


def create_sandbox(config: Config) -> Sandbox:
    leaks = (
        LeakCheck.find(config.leaks.library, config.leaks.suppressions)
        if config.sanitizer == "lsan"
        else None
    )
    return Sandbox(timeout=config.timeout, leaks=leaks, **vars(config.sandbox))


def start_runner(runner: Runner, notify: Callable[[str], None]) -> dict[str, str]:
    """Loads the compiler, and says once what the sandbox cannot do on this system."""
    gaps = runner.start()
    if gaps:
        notify(
            f"note: cases run without isolation of {' and '.join(gaps)} "
            f"({next(iter(gaps.values()))}); limits on time and memory still hold."
        )
    return gaps


def open_meter(
    config: Config, compiler: Compiler, work_folder: Path, notify: Callable[[str], None]
) -> Meter:
    options = {**vars(config.coverage), "build": compiler.interpreter.build}
    options["also_lines"] = [x for each in passes_in_focus(config, compiler).values() for x in each]
    return create_meter(
        options.pop("meter"), compiler.subject, work_folder=work_folder, notify=notify, **options
    )
