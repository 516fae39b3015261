"""The cases of `generator.corpus`, from which a run starts."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ...graph.case_file import RUN_CASES, RUN_CORPUS, read_case, read_records
from ...graph.case_json import case_from_json
from ...graph.errors import InputError
from ...graph.model import Case, Route
from ...graph.passes import name_of
from .abilities import Abilities
from .program import whole_json

__all__ = []  # internal


@dataclass
class Seeds:
    """Those of a saved corpus are many, so they are only screened if the run screens."""

    to_run: deque[Case] = field(default_factory=deque)
    to_screen: deque[Case] = field(default_factory=deque)
    skipped: int = 0

    @classmethod
    def read(cls, path: Path) -> Self:
        """Of a run, its corpus and the cases that were `ok` and reached new code."""
        saved = path / RUN_CORPUS if (path / RUN_CASES).exists() else path
        seeds = cls()
        if saved.name == RUN_CORPUS and (saved == path or saved.exists()):
            seeds.to_screen.extend(each.case for each in read_records(saved) if each.case)
        if (path / RUN_CASES).exists() or (path.suffix.lower() == ".jsonl" and not seeds.to_screen):
            seeds.to_run.extend(x.case for x in read_records(path) if x.case and x.has_paid)
        elif not seeds.to_screen:
            seeds.to_run.extend(
                map(read_case, sorted(path.glob("*.json")) if path.is_dir() else [path])
            )
        if not (seeds.to_run or seeds.to_screen):
            raise InputError(
                f"generator.corpus={path} holds no case; name a case file, a folder of them, "
                f"a run that measured coverage, or its {RUN_CORPUS}"
            )
        return seeds

    def next(self, abilities: Abilities, *, takes_models: bool, is_screened: bool) -> Case | None:
        setting, seeds = abilities.setting, self.to_screen if is_screened else self.to_run
        while seeds:
            seed = seeds.popleft()
            passes = tuple(each for each in seed.passes if name_of(each) in setting.passes)
            case = replace(seed, passes=passes, route=Route(), origin="seed of guided")
            if takes_models and case.model and case.model.frontend == "onnx":
                return case
            is_in_pool = all(node.op in abilities.operators for node in case.graph.nodes)
            # A batch holds either models or graphs.
            is_usable = is_in_pool and case.graph.nodes and not (is_screened and takes_models)
            if is_usable and (is_screened or setting.supports(case)):
                return case
            self.skipped += 1
        return None

    def to_json(self) -> dict[str, Any]:
        return {
            "seeds": list(map(whole_json, self.to_run)),
            "seeds_to_screen": list(map(whole_json, self.to_screen)),
            "skipped_seeds": self.skipped,
        }

    @classmethod
    def from_json(cls, state: Mapping[str, Any]) -> Self:
        to_run, to_screen = (
            deque(case_from_json(each, recorded=True) for each in state[key])
            for key in ("seeds", "seeds_to_screen")
        )
        return cls(to_run, to_screen, state["skipped_seeds"])
