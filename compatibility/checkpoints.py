"""Reads what the first release's checkpoints hold in another form."""

from collections.abc import Mapping
from typing import Any

__all__ = []  # internal


def choices_in_origin(origin: str) -> tuple[str, ...]:
    """The guided generator's choices for a case that was still running at the checkpoint."""
    is_guided = origin.startswith("guided: ")
    return tuple(origin.removeprefix("guided: ").split(", ")) if is_guided else ()


def migrated(state: Mapping[str, Any]) -> Mapping[str, Any]:
    """The guided generator's state. Its corpus, rewards and avoidance carry over."""
    if "graphs" in state:
        return state
    avoided = {key: state[key] for key in ("outcomes", "blamed")}
    experience = {**avoided, "rewards": state["rewards"], "trials": state["counts"], "pace": 0.0}
    parents = {
        number: {"case": case, "owns": {f"code that parent {number} reached": 1.0}}
        for number, case in enumerate(state["corpus"], start=1)
    }
    corpus = {"parents": parents, "seen": {}, "entered": len(parents)}
    promotion = {"waiting": [], "tried": state["counts"], "suspected": {}, **avoided}
    return {
        **state,
        "graphs": {"corpus": corpus, "experience": experience, "uncut": []},
        "funnel": {"lowering": promotion, "running": promotion, "awaited": []},
        "seeds_to_screen": [],
        "symptoms": [],
        "batches": 0,
    }
