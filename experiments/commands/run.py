"""`graphcov run`: the Hydra app."""

import importlib.util
import json
import os
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from ...conf.schema import Config
from ...graph.errors import InputError
from ..configuration import user_files
from ..configuration.composing import (
    CONFIG_ERRORS,
    CONFIG_MODULE,
    check_config,
    fails_on,
    plain_config_errors,
)
from ..configuration.multirun import Multirun, MultirunStart, PastHydra
from ..configuration.overrides import quote_paths
from ..configuration.plugins import describe_failure
from ..configuration.values import BadValueError


def main(arguments: list[str]) -> int:
    multirun = MultirunStart.multirun = Multirun()

    @hydra.main(config_path=f"pkg://{CONFIG_MODULE}", config_name="config", version_base="1.3")
    def application(composed: DictConfig) -> None:
        _run_job(composed, multirun)

    if any(each.startswith("cluster=") or "=submitit_" in each for each in arguments):
        _require_submitit()
    user_files.install()
    # Hydra takes its overrides only in one stretch, which this flag would cut in two.
    arguments = sorted(arguments, key=lambda each: each not in ("--multirun", "-m"))
    sys.argv = ["graphcov run", *quote_paths(arguments)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints errors itself, and exits 1
    failure = None
    try:
        with plain_config_errors():
            try:
                application()
            except PastHydra as carrier:
                failure = carrier.__cause__
            except (*CONFIG_ERRORS, InputError):
                raise
            except Exception as error:
                if multirun.folder or (isinstance(error, OSError) and not error.filename):
                    raise
                # No job has begun. Hydra reports some bad input with Python's own errors.
                raise InputError(f"the config cannot be read: {error!r}") from None
    except Exception as error:
        failure = error
    if multirun.folder and any(multirun.folder.glob("*/run.json")):
        _report(multirun.folder)
    if failure and type(failure).__module__.startswith("submitit"):
        raise InputError(f"a job failed; run the command again to go on. {failure}".strip())
    if failure:
        raise failure
    if multirun.folder:  # its jobs may have run elsewhere
        multirun.states = [
            json.loads(path.read_bytes()) for path in multirun.folder.glob("*/run.json")
        ]
    return int(any(fails_on(state, multirun.fail_on_findings) for state in multirun.states))


def _run_job(composed: DictConfig, multirun: Multirun) -> None:
    job = HydraConfig.get()
    try:
        config = _check_job(composed)
        # It takes a second, which a typing error need not wait.
        from .confirming import run_on_releases

        name, resume = job.runtime.choices["generator"], False
        if multirun.folder:
            config.out = str(multirun.trial_folder(config, name))
            resume = Path(config.out, "run.json").exists()
            print(f"\nTrial {job.job.num + 1}: {Path(config.out).name}", flush=True)
        state = run_on_releases(config, name=None if name == "custom" else name, resume=resume)
        multirun.states, multirun.fail_on_findings = [state], config.fail_on_findings
    except Exception as error:
        if not multirun.folder:
            raise PastHydra from error
        failure = "" if isinstance(error, InputError) else describe_failure(error)
        print(f"Trial {job.job.num + 1} failed: {failure or error}", file=sys.stderr, flush=True)
        if failure:
            raise InputError(f"{failure.splitlines()[0]} {error!r}") from None
        raise


def _check_job(composed: DictConfig) -> Config:
    job = HydraConfig.get()
    for path in user_files.find_hidden(job.runtime):
        print(f"note: graphcov's own file of that name hides {path}; rename it.", file=sys.stderr)
    try:
        with plain_config_errors():
            return check_config(composed)
    except BadValueError as error:
        given = {each.partition("=")[0].lstrip("+") for each in job.overrides.task}
        place = error.key not in given and user_files.FileConfigSource.places.get(error.key)
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def _require_submitit() -> None:
    if not importlib.util.find_spec("submitit"):
        raise InputError('clusters need the extra: pip install ".[cluster]" in the checkout')


def _report(folder: Path) -> None:
    from ..analysis import load_by_compiler, write_report

    try:
        print(f"\nReport      {write_report(load_by_compiler(folder), folder / 'report')}")
    except InputError as error:
        print(f"\nnote: there is no report, since {error}", file=sys.stderr)
