"""From command-line overrides to a checked `Config`."""

import contextlib
import dataclasses
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from ..conf import schema
from ..conf.schema import Config
from ..graph.errors import InputError, describe_unknown
from .overrides import as_override, quote_paths

CONFIG_MODULE = "graphcov.conf"
CHOICES = {
    "frontend": ("auto", "relay", "relax"),
    "protocol": ("stock", "passes", "none"),
    "inputs": ("case", "unit"),
    "sanitizer": ("none", "lsan"),
    "coverage.engine": ("incremental", "gcovr"),
}
POSITIVE = (
    *("limit", "step", "cases", "minutes", "workers", "timeout"),
    *("sandbox.memory_mb", "sandbox.scratch_mb", "leaks.every"),
)
NOT_NEGATIVE = ("seed", "findings.reduce_seconds")
# A resumed run may change these.
CHANGEABLE = (
    *("limit", "cases", "minutes", "workers", "timeout", "verbose", "fail_on_findings"),
    *("sandbox.memory_mb", "sandbox.scratch_mb", "sandbox.namespaces"),
    *("findings.known", "findings.reduce_seconds", "coverage.gcov", "leaks.library"),
    *("tvm.python", "tvm.root", "coverage.build", "generator.path"),
)

schema.register()


@contextlib.contextmanager
def plain_config_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        message = describe_unknown(group, name, error.options) if error.options else str(error)
        raise InputError(message) from None
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} has no value; give it one") from None
    except (HydraException, OmegaConfBaseException) as error:
        lines = str(error).strip().splitlines()
        if isinstance(error.__cause__, OmegaConfBaseException):
            lines = [lines[0].rstrip("."), str(error.__cause__).splitlines()[0]]
        cause = ": ".join(lines[:2] if error.__cause__ else lines[:1])
        raise InputError(f"{cause.rstrip('.')}. `graphcov run --help` lists the keys.") from None


def check_config(composed: DictConfig) -> Config:
    for key in composed:
        if key not in Config.__annotations__:
            raise InputError(describe_unknown("key", key, Config.__annotations__))
    for key, choices in CHOICES.items():
        if (value := OmegaConf.select(composed, key)) not in choices:
            raise InputError(describe_unknown(key, value, choices))
    for key in (*POSITIVE, *NOT_NEGATIVE):
        value = OmegaConf.select(composed, key)
        if value is not None and not (0 < value < math.inf or (value == 0 and key in NOT_NEGATIVE)):
            wanted = "above 0" if key in POSITIVE else "of 0 or more"
            raise InputError(f"{key}={value} is out of range; give a number {wanted}")
    config = cast(Config, OmegaConf.to_object(composed))
    if not config.levels or not set(config.levels) <= set(range(5)):
        raise InputError(f"levels={config.levels} is no list of Relay levels; choose from 0 to 4")
    failing = config.fail_on_findings
    if not isinstance(failing, bool):
        from ..runner.outcome import FAILURES  # takes a second, which most commands need not wait

        if not isinstance(failing, list) or not all(each in FAILURES for each in failing):
            raise InputError(f"fail_on_findings is true, false or a list of {', '.join(FAILURES)}")
    if config.llvm_level not in (None, *range(4)):
        raise InputError(f"llvm_level={config.llvm_level} is out of range; choose from 0 to 3")
    return config


def fails_on(state: Mapping[str, Any], fail_on_findings: Any) -> bool:
    """Whether a run.json has a finding of the kinds for which the command should exit 1."""
    verdicts = {finding["id"].partition("-")[0] for finding in state["findings"]}
    is_flag = isinstance(fail_on_findings, bool)
    return bool(verdicts and fail_on_findings if is_flag else verdicts & set(fail_on_findings))


def recorded_config(state: Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> Config:
    """The config in a run.json. Keys that its graphcov did not have take their defaults."""
    with plain_config_errors():
        composed = OmegaConf.merge(OmegaConf.structured(Config), _escaped(state["config"]))
        for key, value in (changes or {}).items():
            OmegaConf.update(composed, key, _escaped(value), merge=False)
        return check_config(cast(DictConfig, composed))


def _escaped(value: Any) -> Any:
    """With no text that OmegaConf would take for an interpolation."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def read_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    with plain_config_errors():
        parsed = OverridesParser.create().parse_overrides(quote_paths(overrides))
    if sweeps := [each.input_line for each in parsed if each.is_sweep_override()]:
        raise InputError(f"{sweeps[0]} has several values; give one")
    return {each.key_or_group: each.value() for each in parsed}


def compose_config(overrides: Sequence[str] = ()) -> Config:
    """The config that `graphcov run` would use with these overrides."""
    with plain_config_errors(), hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        return check_config(hydra.compose("config", quote_paths(overrides)))


def flatten(config: Mapping[str, Any]) -> dict[str, Any]:
    """With dotted keys. A mapping that is one key's value, as in `ops`, stays whole."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        is_group = isinstance(value, Mapping) and key != "ops"
        flat |= (
            {f"{key}.{name}": item for name, item in value.items()} if is_group else {key: value}
        )
    return flat


def changed_keys(config: Config, defaults: Config) -> dict[str, Any]:
    ours, theirs = (flatten(dataclasses.asdict(each)) for each in (config, defaults))
    return {key: value for key, value in ours.items() if key not in theirs or theirs[key] != value}


def overrides_for(config: Config, generator: str) -> list[str]:
    """The shortest overrides from which `compose_config` makes this config."""
    presets = {path.stem for path in Path(schema.__file__).parent.glob("generator/*.yaml")}
    start = [f"generator={generator}"]
    if generator not in presets - {"custom"}:
        start = [
            "generator=custom",
            as_override("generator._target_", config.generator["_target_"]),
        ]
    defaults = compose_config(start)
    known = flatten(dataclasses.asdict(defaults))
    changes = [
        as_override(key if key in known else f"+{key}", value)
        for key, value in changed_keys(config, defaults).items()
    ]
    return start + changes
