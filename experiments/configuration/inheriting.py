"""The config for a command on given cases, which takes after the run that they are from."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...conf.keys import Role
from ...conf.schema import KEYS, Config
from ...graph.case_file import RUN_CASES
from ...graph.errors import InputError
from ...graph.model import Case
from ...runner.cases import Runner
from ..store.run_folder import STATE, read_state
from .assembly import create_compiler, create_runner, find_compiler, outline_compiler
from .composing import choosing, compose_config, flatten
from .overrides import as_override
from .trust import check_recorded
from .versions import PLACES, VERSION

__all__ = []  # internal

TARGET = "compiler._target_"


def config_for(
    paths: Sequence[Path], overrides: Sequence[str], *, adapt_passes: bool = True
) -> Config:
    """Cases from one run are compiled as they were there, unless `overrides` say otherwise.

    With `adapt_passes`, it asks the compiler which of the run's disabled passes it has.
    """
    runs = set(map(run_of, paths))
    run = runs.pop() if len(runs) == 1 else None
    if run is None:
        return compose_config(overrides)
    given = {each.partition("=")[0].lstrip("+"): each for each in overrides}
    recorded = flatten({"compiler": Config().compiler, **read_state(run)["config"]})
    values = _inherited(recorded, given)
    inherited = choosing("compiler", values[TARGET]) if TARGET in values else []
    # Hydra refuses to add a key twice.
    inherited += [
        as_override(f"++{key}", value)
        for key, value in values.items()
        if key != TARGET and not given.get(key, "").startswith("+")
    ]
    config = compose_config([*inherited, *overrides])
    check_recorded(config, values.keys() - given.keys(), run)
    is_kept = "disabled_passes" in given or not adapt_passes
    return config if is_kept else without_absent_passes(config)


def with_frontend_of(cases: Sequence[Case], config: Config) -> Config:
    """`auto` takes the format of model files, so that the importer is loaded only once."""
    formats = {case.model and case.model.frontend for case in cases}
    if config.frontend == "auto" and len(formats) == 1 and (frontend := formats.pop()):
        with contextlib.suppress(InputError):  # the compiler then says why it takes no such case
            outline_compiler(chosen := replace(config, frontend=frontend))
            return chosen
    return config


def without_absent_passes(config: Config) -> Config:
    """A run may have disabled passes that this compiler lacks, which is no mistake of the user."""
    # A compiler that cannot be asked is reported by whoever goes on to start it.
    with contextlib.suppress(InputError):
        if names := config.disabled_passes:
            kept = filter(create_compiler(config).can_disable, names)
            return replace(config, disabled_passes=list(kept))
    return config


def create_adapted_runner(config: Config, *, workers: int | None = None) -> Runner:
    """For a config that was written for another build of the compiler."""
    config = without_absent_passes(config)
    return create_runner(config, find_compiler(config), workers=workers)


def _inherited(recorded: Mapping[str, Any], given: Mapping[str, str]) -> dict[str, Any]:
    keys = [key for key in recorded if Role.REPLAYED in KEYS[key].roles]
    choice = [given[key] for key in ("compiler", TARGET) if key in given]
    if choice and compose_config(choice).compiler["_target_"] not in (None, recorded[TARGET]):
        keys = [key for key in keys if not KEYS[key].argument]
        if compose_config(choice).timeout > max(recorded.get("timeout", 0), Config().timeout):
            keys = [key for key in keys if key != "timeout"]  # this compiler is known to be slower
    else:
        keys += [key for key in recorded if key.startswith("compiler.") and not KEYS[key].argument]
        interpreter = set(KEYS.having(Role.INTERPRETER))
        groups = {key.partition(".")[0] for key in interpreter} - {"compiler"}
        if given.keys().isdisjoint(interpreter | groups):
            keys += KEYS.having(Role.WITH_COMPILER)
        else:
            keys = [key for key in keys if key != VERSION]
        if VERSION in given:
            keys = [key for key in keys if key not in PLACES]
    return {key: recorded[key] for key in keys if recorded.get(key) is not None}


def run_of(path: Path) -> Path | None:
    # As deep as findings/ID/case.json.
    folders = [path.resolve(), *path.resolve().parents][:4]
    runs = (each for each in folders if (each / STATE).is_file() and (each / RUN_CASES).is_file())
    return next(runs, None)
