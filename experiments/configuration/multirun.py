"""A `--multirun`: a folder of trials, which running the command again completes."""

import contextlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from ...conf.keys import Role
from ...conf.schema import KEYS, Config
from ...coverage.cache import digest
from ...graph.errors import InputError
from .composing import changed_keys

__all__ = []  # internal


class PastHydra(BaseException):
    """Carries its cause out, unseen by Hydra, which would add its own message or swallow it."""


@dataclass
class Multirun:
    """Travels to each job, also on a cluster. `folder` stays `None` for a single run."""

    folder: Path | None = None
    varied: set[str] = field(default_factory=set)
    states: list[dict[str, Any]] = field(default_factory=list)  # of the runs that have ended
    fail_on_findings: Any = False

    def trial_folder(self, config: Config, generator: str) -> Path:
        """Named by its settings, so that adding seeds or generators moves no trial."""
        assert self.folder
        settings = changed_keys(config, Config(generator={}))
        ignored = set(KEYS.having(Role.SAME_TRIAL)) - self.varied
        kept = {key: settings[key] for key in settings.keys() - ignored}
        title = config.label or "-".join(filter(None, [generator, config.model]))
        words = "-".join(re.findall(r"\w+", title))[:40]
        folder, released = (
            self.folder / f"{words}-seed{config.seed}-{digest(sorted(each.items()))[:6]}"
            for each in (kept, {key: _as_released(key, value) for key, value in kept.items()})
        )
        return released if released.exists() and not folder.exists() else folder


def _as_released(key: str, value: Any) -> Any:
    """The first release took a generator's path such as 2026 for a number, and named it so."""
    if key.startswith("generator.") and Role.TEXT in KEYS[key].roles and value:
        for kind in (int, float):
            with contextlib.suppress(ValueError):
                if str(kind(value)) == value:
                    return kind(value)
    return value


class MultirunStart(Callback):
    """Hydra makes this from the config, so it finds the multirun to fill in through the class."""

    multirun: ClassVar[Multirun] = Multirun()

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        from ..store.run_folder import (
            check_unused,  # takes a second, which a single run need not wait
        )

        folder = Path(config.hydra.sweep.dir).absolute()
        try:
            if not (folder / "multirun.yaml").exists():
                check_unused(Path(config.hydra.sweep.dir))
        except InputError as error:
            raise PastHydra from error
        preset = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
        parsed = OverridesParser.create().parse_overrides([*preset, *config.hydra.overrides.task])
        last = {each.key_or_group: each for each in parsed}
        varied = {key for key, each in last.items() if each.is_sweep_override()}
        # A group that is varied may set these.
        varied |= {key for key in KEYS.having(Role.INTERPRETER) if key.partition(".")[0] in varied}
        multirun = self.multirun
        multirun.folder, multirun.varied = folder, varied
        multirun.fail_on_findings = config.fail_on_findings
