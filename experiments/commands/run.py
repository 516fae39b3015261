"""`graphcov run`: the Hydra app."""

import os
import sys

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from ..settings import CONFIG_MODULE, check_config, plain_config_errors, quote_paths


class FindingsError(Exception):
    """Carries `fail_on_findings` out through Hydra, which finishes a sweep's other trials first."""


class PastHydra(BaseException):
    """Carries its cause out of a single run, unseen by Hydra, which would add its own message."""


@hydra.main(config_path=f"pkg://{CONFIG_MODULE}", config_name="config", version_base="1.3")
def application(composed: DictConfig) -> None:
    job = HydraConfig.get()
    is_sweep = job.mode == RunMode.MULTIRUN
    try:
        config = check_config(composed)
        from ..trial import run_trial  # takes a second, which a typing error need not wait

        if is_sweep:
            config.out = job.runtime.output_dir
        name = job.runtime.choices["generator"]
        state = run_trial(config, name=None if name == "custom" else name)
        if config.fail_on_findings and state["findings"]:
            raise FindingsError
    except Exception as error:
        if is_sweep:
            raise
        raise PastHydra from error


def main(arguments: list[str]) -> int:
    sys.argv = ["graphcov run", *quote_paths(arguments)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints errors itself, and exits 1
    try:
        with plain_config_errors():
            try:
                application()
            except PastHydra as carrier:
                raise carrier.__cause__ or carrier from None
    except FindingsError:
        return 1
    return 0
