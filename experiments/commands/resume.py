"""`graphcov resume`: continues a run, with the settings that it recorded."""

import argparse
import contextlib
import os
from pathlib import Path

from ...conf.schema import KEYS
from ...graph.errors import InputError
from ..configuration.composing import (
    CHANGEABLE,
    fails_on,
    read_overrides,
    recorded_config,
    values_of,
)
from ..configuration.overrides import parse_with_overrides
from ..configuration.trust import check_programs
from ..configuration.values import check_usable
from ..configuration.versions import PLACES, VERSION
from ..store.run_folder import read_state
from .confirming import run_on_releases


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="graphcov resume",
        description="Continues a run that was stopped, or takes a finished one to a higher limit.",
    )
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    options, overrides = parse_with_overrides(parser, arguments, ", ".join(CHANGEABLE))
    state, changes = read_state(options.run), read_overrides(overrides)
    for key, value in changes.items():
        if key not in CHANGEABLE and recorded_config(state, {key: value}) != recorded_config(state):
            raise InputError(
                f"{key} cannot change in the middle of a run; these can: {', '.join(CHANGEABLE)}"
            )
    # The recorded paths are relative to where the run began, and the user's to here.
    origin = Path(state.get("working_folder", "."))
    origin = origin if origin.is_dir() else Path()
    is_elsewhere = origin.resolve() != Path.cwd()
    for key, value in changes.items():
        if is_elsewhere and key in CHANGEABLE and isinstance(value, str) and os.path.lexists(value):
            changes[key] = str(Path(value).absolute())
    # Of two keys that name the same thing, the one given now counts.
    for key in [key for key in changes if KEYS[key].argument and key in CHANGEABLE]:
        changes = dict.fromkeys(KEYS.giving(KEYS[key].argument)) | changes
    if changes.get(VERSION):
        changes = dict.fromkeys(PLACES) | changes
    elif any(map(changes.get, PLACES)):
        changes = {VERSION: None} | changes
    out = options.run.absolute() if is_elsewhere else options.run
    config = recorded_config(state, {**changes, "out": str(out)})
    with contextlib.chdir(origin):
        check_usable(values_of(config))
        check_programs(config, changes, options.run)
        state = run_on_releases(config, name=state["generator"], resume=True)
    return int(fails_on(state, config.fail_on_findings))
