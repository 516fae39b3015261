"""From command-line overrides to a checked `Config`."""

import contextlib
import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from ...conf import schema
from ...conf.keys import Role
from ...conf.schema import KEYS, Config
from ...graph.errors import InputError, describe_unknown
from .overrides import PLUGGABLE, as_override, escape_interpolations, quote_paths
from .values import check_usable, check_values

__all__ = []  # internal

CONFIG_MODULE = "graphcov.conf"
CHANGEABLE = KEYS.having(Role.CHANGEABLE)
CONFIG_ERRORS = (HydraException, OmegaConfBaseException)

schema.register()


@contextlib.contextmanager
def plain_config_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        message = str(error).partition("\n")[0]  # Hydra's search path follows
        if error.options:
            message = describe_unknown(group, name, error.options)
            if group in PLUGGABLE and "." in name:
                message += f"; for a class, write {group}=custom {group}._target_={name}"
        elif (meant := group.rpartition("/")[2]) != group and meant in schema.GROUPS:
            message += f"; write `- override /{meant}: {name}`"
        raise InputError(message) from None
    except MissingMandatoryValue as error:
        is_class = str(error.full_key).endswith("._target_")
        advice = "name your class, as in package.Class" if is_class else "give it one"
        raise InputError(f"{error.full_key} has no value; {advice}") from None
    except CONFIG_ERRORS as error:
        raise InputError(f"{_describe(error)}. `graphcov run --help` lists the keys.") from None


def _describe(error: Exception) -> str:
    """Hydra spreads a cause over several lines and chained errors, and may give no text at all."""
    first, *rest = str(error).strip().splitlines() or [""]
    if first.startswith("Ambiguous value"):
        return f"{first}: add --multirun for a trial of each value, or quote the comma"
    if first.endswith(":") or (error.__cause__ and not isinstance(error.__cause__, CONFIG_ERRORS)):
        first = " ".join([first, *rest[:1]])
    if isinstance(error, OmegaConfBaseException) and error.full_key:
        first = first if str(error.full_key) in first else f"{error.full_key}: {first}"
    cause = _describe(error.__cause__) if isinstance(error.__cause__, CONFIG_ERRORS) else ""
    return ": ".join(part.rstrip(".") for part in (first, cause) if part)


def check_config(composed: DictConfig) -> Config:
    config = _typed(composed)
    check_usable(values_of(config))
    return config


def _typed(composed: DictConfig) -> Config:
    for key in composed:
        if key not in Config.__annotations__:
            raise InputError(describe_unknown("key", key, Config.__annotations__))
    config = OmegaConf.to_object(composed)
    if not isinstance(config, Config):
        raise InputError("a main config must build on graphcov's: add `defaults: [config, _self_]`")
    for name, value in config.generator.items():
        # From an interpolation, or a run that recorded its folder 2026 as a number.
        if Role.TEXT in KEYS[f"generator.{name}"].roles and isinstance(value, int | float):
            config.generator[name] = str(value)
    check_values(values_of(config))
    return config


def fails_on(state: Mapping[str, Any], fail_on_findings: Any) -> bool:
    """Whether a run.json has a finding of the kinds for which the command should exit 1."""
    verdicts = {finding["id"].partition("-")[0] for finding in state["findings"]}
    is_flag = isinstance(fail_on_findings, bool)
    return bool(verdicts and fail_on_findings if is_flag else verdicts & set(fail_on_findings))


def recorded_config(state: Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> Config:
    """The config in a run.json. Keys that its graphcov did not have take their defaults.

    It may be from another machine, so pass its values to `check_usable` before running it.
    """
    with plain_config_errors():
        composed = OmegaConf.merge(OmegaConf.structured(Config), _escaped(state["config"]))
        for key, value in (changes or {}).items():
            OmegaConf.update(composed, key, _escaped(value), merge=False)
        return _typed(cast(DictConfig, composed))


def _escaped(value: Any) -> Any:
    """With no text that OmegaConf would take for an interpolation."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return escape_interpolations(value) if isinstance(value, str) else value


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


def values_of(config: Config) -> dict[str, Any]:
    return flatten(dataclasses.asdict(config))


def changed_keys(config: Config, defaults: Config) -> dict[str, Any]:
    ours, theirs = values_of(config), values_of(defaults)
    return {key: value for key, value in ours.items() if key not in theirs or theirs[key] != value}


def presets_of(group: str) -> dict[str, str]:
    """The class of each of graphcov's own options in the group `generator` or `compiler`."""
    paths = Path(schema.__file__).parent.glob(f"{group}/*.yaml")
    found = {path.stem: re.search(r"_target_: (graphcov\S+)", path.read_text()) for path in paths}
    return {name: match[1] for name, match in found.items() if match}


def preset_behind(group: str, key: str, given: Collection[str]) -> str:
    """graphcov's own option that must have brought this key, since all its keys are `given`."""
    for name in sorted(presets_of(group)):
        text = Path(schema.__file__).with_name(group).joinpath(f"{name}.yaml").read_text()
        listed = {f"{group}.{each}" for each in re.findall(r"^([a-z]\w*):", text, re.MULTILINE)}
        if key in listed and len(listed) > 1 and listed <= set(given):  # one may be chance
            return name
    return ""


def choosing(group: str, target: str) -> list[str]:
    """The overrides that select this class in the group `generator` or `compiler`."""
    own = [f"{group}={name}" for name, each in presets_of(group).items() if each == target]
    return own or [f"{group}=custom", as_override(f"{group}._target_", target)]


def overrides_for(config: Config, generator: str) -> list[str]:
    """The shortest overrides from which `compose_config` makes this config."""
    start = [f"generator={generator}"]
    if generator not in presets_of("generator"):
        start = choosing("generator", config.generator["_target_"])
    if config.compiler["_target_"] != Config().compiler["_target_"]:
        start += choosing("compiler", config.compiler["_target_"])
    defaults = compose_config(start)
    known = values_of(defaults)
    changes = [
        as_override(key if key in known else f"+{key}", value)
        for key, value in changed_keys(config, defaults).items()
    ]
    return start + changes
