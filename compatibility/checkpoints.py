"""Reads what the first release's checkpoints hold in another form."""

from collections.abc import Mapping
from typing import Any

__all__ = []  # internal


def migrated(state: Mapping[str, Any]) -> Mapping[str, Any]:
    """The guided generator's state. Its corpus, rewards and avoidance carry over."""
    if "graphs" in state:
        return state
    avoided = {key: state[key] for key in ("outcomes", "blamed")}
    nothing = {"rewards": {}, "outcomes": {}, "blamed": {}, "trials": {}, "pace": 0.0}
    running = {**nothing, **avoided, "rewards": state["rewards"], "trials": state["counts"]}
    parents = {
        number: {"case": case, "owns": {f"code that parent {number} reached": 1.0}}
        for number, case in enumerate(state["corpus"], start=1)
    }
    corpus = {"parents": parents, "seen": {}, "entered": len(parents)}
    return {
        **state,
        "graphs": {"corpus": corpus, "screening": nothing, "running": running, "uncut": []},
        "promotion": {"waiting": [], "tried": state["counts"], "suspected": {}, **avoided},
        **{key: [] for key in ("seeds_to_screen", "screening", "awaited", "symptoms")},
    }
