"""Names trials, so that those with one label differ only in their seeds."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...conf.keys import Role
from ...conf.schema import KEYS
from ..configuration.composing import flatten
from .reading import Trial


def label_trials(trials: Sequence[Trial], given: Sequence[str | None]) -> list[str]:
    names = [name or _name(trial) for trial, name in zip(trials, given, strict=True)]
    settings = list(map(_settings, trials))
    namesakes = defaultdict(list)
    for name, each in zip(names, settings, strict=True):
        namesakes[name].append(each)
    everywhere = [key for key in _differing(settings) if Role.PROTOCOL in KEYS[key].roles]
    shown = {name: [*everywhere, *_differing(group)] for name, group in namesakes.items()}
    labels = []
    for name, each in zip(names, settings, strict=True):
        keys = [key for key in dict.fromkeys(shown[name]) if each.get(key) is not None]
        details = ", ".join(_detail(key, each[key]) for key in keys)
        labels.append(f"{name} ({details})" if details else name)
    return labels


def _name(trial: Trial) -> str:
    if not trial.state:
        return trial.path.parent.name if trial.path.name == "data.txt" else trial.path.stem
    parts = trial.state["generator"], trial.state.get("model")
    return trial.state["config"].get("label") or " ".join(filter(None, parts))


def _settings(trial: Trial) -> dict[str, Any]:
    if not trial.state:
        return {}
    found = {key: trial.state.get(key) for key in ("frontend", "model")}
    return {
        key: value
        for key, value in (flatten(trial.state["config"]) | found).items()
        if KEYS[key].roles & (Role.PROTOCOL | Role.VARIANT)
    }


def _differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    known = [each for each in settings if each]
    keys = dict.fromkeys(key for each in known for key in each)
    return [key for key in keys if any(each.get(key) != known[0].get(key) for each in known)]


def _detail(key: str, value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return text if key in ("protocol", "frontend") else f"{key.removeprefix('generator.')}={text}"
