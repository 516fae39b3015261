"""A run folder is data, and may be anyone's: it must not choose a program to start."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ...conf.keys import Role
from ...conf.schema import KEYS, Config
from ...coverage.cache import cache_folder, cached_entry, digest
from ...graph.errors import InputError
from .assembly import find_interpreter
from .composing import presets_of, values_of
from .overrides import as_override

__all__ = []  # internal


def remember(config: Config) -> None:
    """Notes that this user has run the config's programs, from this folder."""
    for key, value in _other_programs(config).items():
        cached_entry(_mark(key, value), lambda _: None)


def check_programs(config: Config, passed: Collection[str], run: Path) -> None:
    """Refuses those that the user has neither run before nor named in the keys `passed`."""
    recorded = values_of(config).keys() - passed
    if config.protocol == "none":
        recorded -= set(KEYS.having(Role.INTERPRETER))
    check_recorded(config, recorded, run)


def check_recorded(config: Config, recorded: Collection[str], run: Path) -> None:
    """`recorded` are the keys whose values come from the run."""
    programs = (each for each in _other_programs(config).items() if each[0] in recorded)
    strange = dict(each for each in programs if not (cache_folder() / _mark(*each)).exists())
    named = {
        key: value for key, value in _values(config, Role.INTERPRETER).items() if key in recorded
    }
    # Only a compiler that is trusted may be loaded, and asked for its interpreter.
    if named and ("compiler._target_" in strange or not find_interpreter(config).was_used()):
        strange |= named
    if strange:
        overrides = " ".join(as_override(key, value) for key, value in strange.items())
        raise InputError(f"{run} was run with {overrides}. Pass that to use it, or name your own.")


def _values(config: Config, role: Role) -> Mapping[str, str]:
    values = values_of(config)
    return {key: values[key] for key in KEYS.having(role) if values.get(key)}


def _other_programs(config: Config) -> dict[str, str]:
    own = [*presets_of("generator").values(), *presets_of("compiler").values()]
    return {key: value for key, value in _values(config, Role.PROGRAM).items() if value not in own}


def _mark(key: str, value: str) -> str:
    return f"used-{digest(Path.cwd(), key, value)}"
