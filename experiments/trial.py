"""One run from start to end: checks the input, assembles the parts, and reports."""

import contextlib
import dataclasses
import importlib.metadata
import platform
import tempfile
from pathlib import Path
from typing import Any

from ..conf.schema import Config
from ..findings.known import read_known_issues
from ..findings.triage import Triage
from ..generators.protocol import Setting
from ..graph.errors import InputError
from . import assembly
from .attempts import CaseSource
from .campaign import Campaign, Execution
from .console import Progress, notify, summarise
from .plots import draw_run
from .run_folder import RunFolder, check_unused, dated_folder

HOST_PACKAGES = ("graphcov", "numpy", "keras", "nnsmith", "onnx")
MINIMUM_GENERATION_SECONDS = 60


def run_trial(config: Config, *, name: str | None = None) -> dict[str, Any]:
    """Runs a campaign, prints its summary and returns its run.json. `name` is the generator's."""
    name = name or str(config.generator.get("_target_")).rpartition(".")[2]
    path = Path(config.out).expanduser() if config.out else dated_folder(name)
    check_unused(path)
    known = read_known_issues(Path(config.findings.known)) if config.findings.known else []
    generator = assembly.create_generator(config)
    header = {
        "generator": name,
        "model": getattr(generator, "model", config.model),
        "config": dataclasses.asdict(config),
        "versions": _host_versions(),
        "frontend": None,
        "meter": "none",
        "unit": "units",
    }
    with contextlib.ExitStack() as stack:
        execution, setting = None, Setting()
        if config.protocol != "none":
            tvm = assembly.find_tvm(config)
            # Reruns and reduction have their own servers, so that they add no coverage.
            examiner = stack.enter_context(assembly.create_runner(config, tvm, workers=1))
            work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphcov-")))
            meter = assembly.open_meter(config, tvm, work, notify)
            runner = stack.enter_context(assembly.create_runner(config, tvm, meter=meter))
            header["versions"] |= tvm.versions
            header |= {
                "frontend": runner.compilation.frontend,
                "meter": meter.name,
                "unit": meter.unit,
                "sandbox_gaps": assembly.start_runner(runner, notify),
            }
            triage = Triage(examiner, path, known, config.findings.reduce_seconds)
            execution = Execution(runner, meter, triage, assembly.find_focus(config, meter))
            passes = runner.available_passes() if config.protocol == "passes" else ()
            setting = Setting(passes, runner.supports)
        getattr(generator, "prepare", lambda _: None)(setting)
        source = CaseSource(
            generator=generator,
            seed=config.seed,
            time_limit=max(config.timeout, MINIMUM_GENERATION_SECONDS),
            unit_inputs=config.inputs == "unit",
            optional_passes=setting.passes,
        )
        folder = RunFolder(path, header)
        progress = Progress(config.limit, header["unit"], verbose=config.verbose)
        campaign = Campaign(config, source, execution, folder, progress)
        try:
            campaign.run()
        except OSError as error:
            raise InputError(f"the run in {path} cannot go on: {error}") from None
        finally:
            progress.close()
            if campaign.state and folder.curve:
                with contextlib.suppress(OSError):  # a full disk has been reported already
                    draw_run(folder, campaign.state)
                print(summarise(campaign.state, path), flush=True)
    return campaign.state


def _host_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in HOST_PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions
