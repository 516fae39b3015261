"""A `--multirun`: a folder of trials, which running the command again completes."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from ..conf.schema import Config
from ..coverage.cache import digest
from ..graph.errors import InputError
from .settings import CHANGEABLE, changed_keys

# A trial that differs only in these goes on in the same folder, unless the sweep varies them.
EXTENT = {*CHANGEABLE, "out"} - {"timeout", "generator.path"}


class PastHydra(BaseException):
    """Carries its cause out, unseen by Hydra, which would add its own message or swallow it."""


@dataclass
class Sweep:
    """Travels to each job, also on a cluster. `folder` stays `None` for a single run."""

    folder: Path | None = None
    varied: set[str] = field(default_factory=set)
    states: list[dict[str, Any]] = field(default_factory=list)  # of the runs that have ended
    fail_on_findings: Any = False

    def trial_folder(self, config: Config, generator: str) -> Path:
        """Named by its settings, so that adding seeds or generators moves no trial."""
        assert self.folder
        settings = changed_keys(config, Config(generator={}))
        kept = {key: settings[key] for key in settings.keys() - (EXTENT - self.varied)}
        title = config.label or "-".join(filter(None, [generator, config.model]))
        words = "-".join(re.findall(r"\w+", title))[:40]
        return self.folder / f"{words}-seed{config.seed}-{digest(sorted(kept.items()))[:6]}"


class SweepStart(Callback):
    """Hydra makes this from the config, so it finds the sweep to fill in through the class."""

    sweep: ClassVar[Sweep] = Sweep()

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        from .run_folder import check_unused  # takes a second, which a single run need not wait

        folder = Path(config.hydra.sweep.dir).absolute()
        try:
            if not (folder / "multirun.yaml").exists():
                check_unused(Path(config.hydra.sweep.dir))
        except InputError as error:
            raise PastHydra from error
        preset = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
        parsed = OverridesParser.create().parse_overrides([*preset, *config.hydra.overrides.task])
        last = {each.key_or_group: each for each in parsed}
        self.sweep.folder, self.sweep.fail_on_findings = folder, config.fail_on_findings
        self.sweep.varied = {key for key, each in last.items() if each.is_sweep_override()}
        if "tvm" in self.sweep.varied:  # a group, which sets these
            self.sweep.varied |= {"tvm.python", "tvm.root"}
