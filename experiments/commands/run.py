"""`graphcov run`: the Hydra app."""

import importlib.util
import os
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from ...graph.errors import InputError
from ..settings import CONFIG_MODULE, check_config, plain_config_errors, quote_paths
from ..sweep import PastHydra, Sweep, SweepStart


class FindingsError(Exception):
    """Carries `fail_on_findings` out through Hydra, which finishes a sweep's other trials first."""


def main(arguments: list[str]) -> int:
    sweep = SweepStart.sweep = Sweep()

    @hydra.main(config_path=f"pkg://{CONFIG_MODULE}", config_name="config", version_base="1.3")
    def application(composed: DictConfig) -> None:
        _run_job(composed, sweep)

    if any(each.startswith("cluster=") or "=submitit_" in each for each in arguments):
        _require_submitit()
    sys.argv = ["graphcov run", *quote_paths(arguments)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints errors itself, and exits 1
    failure = None
    try:
        with plain_config_errors():
            try:
                application()
            except PastHydra as carrier:
                raise carrier.__cause__ or carrier from None
    except Exception as error:
        failure = error
    if sweep.folder and any(sweep.folder.glob("*/run.json")):
        _report(sweep.folder)
    if failure and type(failure).__module__.startswith("submitit"):
        raise InputError(f"a job failed; run the command again to go on. {failure}".strip())
    if failure and not isinstance(failure, FindingsError):
        raise failure
    return int(failure is not None)


def _run_job(composed: DictConfig, sweep: Sweep) -> None:
    job = HydraConfig.get()
    try:
        config = check_config(composed)
        from ..trial import run_trial  # takes a second, which a typing error need not wait

        name, resume = job.runtime.choices["generator"], False
        if sweep.folder:
            config.out = str(sweep.trial_folder(config, name))
            resume = Path(config.out, "run.json").exists()
            print(f"\nTrial {job.job.num + 1}: {Path(config.out).name}", flush=True)
        state = run_trial(config, name=None if name == "custom" else name, resume=resume)
        if config.fail_on_findings and state["findings"]:
            raise FindingsError
    except Exception as error:
        if not sweep.folder:
            raise PastHydra from error
        if not isinstance(error, FindingsError):
            print(f"Trial {job.job.num + 1} failed: {error}", file=sys.stderr, flush=True)
        raise


def _require_submitit() -> None:
    if not importlib.util.find_spec("submitit"):
        raise InputError('clusters need the extra: pip install ".[cluster]" in the checkout')


def _report(folder: Path) -> None:
    from ..analysis import load, write_report

    try:
        print(f"\nReport      {write_report(load(folder), folder / 'report')}")
    except InputError as error:
        print(f"\nnote: there is no report, since {error}", file=sys.stderr)
