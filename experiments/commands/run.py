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


@hydra.main(config_path=f"pkg://{CONFIG_MODULE}", config_name="config", version_base="1.3")
def application(composed: DictConfig) -> None:
    config, job = check_config(composed), HydraConfig.get()
    from ..trial import run_trial  # takes a second, which --help and a typing error need not wait

    if job.mode == RunMode.MULTIRUN:
        config.out = job.runtime.output_dir
    name = job.runtime.choices["generator"]
    state = run_trial(config, name=None if name == "custom" else name)
    if config.fail_on_findings and state["findings"]:
        raise FindingsError


def main(arguments: list[str]) -> int:
    sys.argv = ["graphcov run", *quote_paths(arguments)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints errors itself, and exits 1
    try:
        with plain_config_errors():
            application()
    except FindingsError:
        return 1
    return 0
