"""Deals the keys of a sweep's generators and compilers out to the trials that they are meant for.

A trial then has just the overrides that it would have in a sweep of its own, and so that folder.
"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import hydra.utils
from hydra._internal.core_plugins import basic_sweeper
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.types import RunMode
from omegaconf import OmegaConf

from ...conf.schema import GROUPS, KEYS
from ...graph.errors import InputError
from .overrides import PLUGGABLE, key_of

__all__ = []  # internal

TARGET = "_target_"

Plugins.instance()  # runs the module of the base class anew, so it must come before the subclass


@dataclass(frozen=True)
class Choice:
    """A trial's generator or compiler: its option in the group, its class, and its file's keys."""

    option: str
    target: str
    listed: frozenset[str]

    @property
    def is_plugin(self) -> bool:
        return not self.target.startswith("graphcov.")

    def takes(self, name: str) -> bool:
        try:
            signature = inspect.signature(hydra.utils.get_object(self.target))
        except Exception:  # its trial will say why it cannot be loaded
            return True
        try:
            signature.bind_partial(**{name: None})
        except TypeError:
            return False
        return True


def install() -> None:
    """Hydra makes only sweepers from its own packages, so this one takes the place of its own."""
    original = basic_sweeper.BasicSweeper
    name = f"{original.__module__}.{original.__name__}"
    Plugins.instance().class_name_to_class[name] = Sweeper


class Sweeper(basic_sweeper.BasicSweeper):
    def split_arguments(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, overrides: list[Override], max_batch_size: int | None
    ) -> list[list[list[str]]]:
        (trials,) = super().split_arguments(overrides, None)
        for group in PLUGGABLE:
            trials = self._dealt(trials, group)
        # A baseline would otherwise come up once for each value of a plug-in's option.
        distinct = list(map(list, dict.fromkeys(map(tuple, trials))))
        return list(self.split_overrides_to_chunks(distinct, max_batch_size))

    def _dealt(self, trials: list[list[str]], group: str) -> list[list[str]]:
        keys = [each.partition("=")[0] for each in trials[0] if _is_option(each, group)]
        if not keys:
            return trials
        groups = [tuple(each for each in trial if _is_choice(each)) for trial in trials]
        composed = {each: self._choose(each, group) for each in set(groups)}
        choices = [composed[each] for each in groups]
        # The class comes first, since it decides which options a trial takes.
        for key in sorted(keys, key=lambda key: not key.endswith(TARGET)):
            takers = _find_takers(key, set(choices))
            trials = [
                [each for each in trial if choice in takers or not each.startswith(f"{key}=")]
                for trial, choice in zip(trials, choices, strict=True)
            ]
            choices = [_retargeted(*pair, group) for pair in zip(choices, trials, strict=True)]
        return trials

    def _choose(self, overrides: Sequence[str], group: str) -> Choice:
        assert self.hydra_context and self.config
        config = self.hydra_context.config_loader.load_configuration(
            self.config.hydra.job.config_name, list(overrides), RunMode.RUN
        )
        keys: Any = OmegaConf.to_container(config[group])
        target = "" if OmegaConf.is_missing(config[group], TARGET) else keys.get(TARGET) or ""
        return Choice(config.hydra.runtime.choices.get(group), target, frozenset(keys))


def _is_choice(override: str) -> bool:
    """Whether it may choose a file. The groups of a user's own folder have no name that we know."""
    key = key_of(override)
    return key in GROUPS or not (key in KEYS or "." in key)


def _is_option(override: str, group: str) -> bool:
    key = key_of(override)
    # The schema's other keys under `compiler` say where any compiler is installed.
    is_shared = group == "compiler" and key in KEYS and not key.endswith(TARGET)
    return key.startswith(f"{group}.") and not is_shared


def _retargeted(choice: Choice, trial: Sequence[str], group: str) -> Choice:
    given = [each.partition("=")[2] for each in trial if key_of(each) == f"{group}.{TARGET}"]
    return Choice(choice.option, given[-1].strip("'\""), choice.listed) if given else choice


def _find_takers(typed: str, choices: set[Choice]) -> set[Choice]:
    """`typed` is a key with its prefix. A single `+` adds an option to a plug-in, if one has it."""
    key = key_of(typed)
    group, name = key.split(".")[:2]
    options = sorted({str(each.option) for each in choices})
    if name == TARGET:
        unnamed = {each for each in choices if not each.target}
        if not unnamed and len(options) > 1:
            raise InputError(
                f"{key} would replace the class of {' and '.join(options)}; to run yours beside "
                f"them, write {group}={','.join(['custom', *options])}"
            )
        return unnamed or choices
    plugins = {each for each in choices if each.is_plugin and each.takes(name)}
    listing = {each for each in choices if name in each.listed}
    is_added = typed == f"+{key}"
    takers = plugins if is_added and plugins else plugins | listing
    if not (takers := takers or {each for each in choices if each.takes(name)}):
        raise InputError(f"no {group} of this sweep ({', '.join(options)}) takes {key}; omit it")
    return takers
