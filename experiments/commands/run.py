"""`graphcov run`: the Hydra app."""

import importlib.util
import json
import os
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from ...graph.errors import InputError
from ..overrides import quote_paths
from ..settings import CONFIG_MODULE, check_config, fails_on, plain_config_errors
from ..sweep import PastHydra, Sweep, SweepStart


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
    if failure:
        raise failure
    if sweep.folder:  # its jobs may have run elsewhere
        sweep.states = [json.loads(path.read_bytes()) for path in sweep.folder.glob("*/run.json")]
    return int(any(fails_on(state, sweep.fail_on_findings) for state in sweep.states))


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
        sweep.states, sweep.fail_on_findings = [state], config.fail_on_findings
    except Exception as error:
        if not sweep.folder:
            raise PastHydra from error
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
