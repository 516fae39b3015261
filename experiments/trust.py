"""A run folder is data, and may be anyone's: it must not choose a program to start."""

import re
from collections.abc import Collection
from pathlib import Path

from ..conf.schema import Config
from ..coverage.cache import cache_folder, cached_entry, digest
from ..graph.errors import InputError
from ..runner.probe import was_probed
from .assembly import CHECKOUT, find_interpreter
from .overrides import as_override


def remember(config: Config) -> None:
    """Notes that this user has run the config's programs, from this folder."""
    for key, value in _other_programs(config).items():
        cached_entry(_mark(key, value), lambda _: None)


def check_programs(config: Config, passed: Collection[str], run: Path) -> None:
    """Refuses those that the user has neither run before nor named in the keys `passed`."""
    programs = _other_programs(config).items()
    strange = dict(each for each in programs if not (cache_folder() / _mark(*each)).exists())
    tvm = {"tvm.python": config.tvm.python, "tvm.root": config.tvm.root}
    if config.protocol != "none" and any(tvm.values()) and not was_probed(find_interpreter(config)):
        strange |= {key: value for key, value in tvm.items() if value}
    if named := [as_override(key, value) for key, value in strange.items() if key not in passed]:
        raise InputError(f"{run} was run with {' '.join(named)}. Pass that to use it.")


def _other_programs(config: Config) -> dict[str, str]:
    presets = "".join(path.read_text() for path in CHECKOUT.glob("conf/generator/*.yaml"))
    own = re.findall(r"_target_: (graphcov\S+)", presets)
    programs = {
        "generator._target_": config.generator.get("_target_"),
        "coverage.gcov": config.coverage.gcov,
        "leaks.library": config.leaks.library,
    }
    return {key: value for key, value in programs.items() if value and value not in own}


def _mark(key: str, value: str) -> str:
    return f"used-{digest(Path.cwd(), key, value)}"
