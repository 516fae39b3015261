"""Draws a case's optional passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ...graph.model import Graph
from ...graph.operators.sampling import Sampler
from ...graph.passes import COMPILE_PIPELINES, KERNELS, OPERATORS, PASSES, spell_pass
from .abilities import is_option
from .aims import FUSION, aim_at

__all__ = []  # internal

# Settings and round trips, which are right if they leave the IR as it is.
NEUTRAL = (
    *("Config.", "Session.", "Import.", "Processor", "CompileFunctions", "ParseWhileLowering"),
    *("PrintAndParse", "SaveAndLoad", "MutateInPython", "Export.", "Compile.", "Inductor."),
)
SLOW = ("FoldConstant", "Gradient")  # one compiles kernels, and the other needs the reference
# A dynamic one takes `torch.compile` twice as long.
PIPELINES = (*COMPILE_PIPELINES, "static", "static", "backward")
GENERAL_SCHEDULES = (
    *("BindThreads", "MetaSchedule", "MetaSchedule.Tuned", "DLight.Fallback"),
    "DefaultGPUSchedule",
)


def is_neutral(name: str) -> bool:
    return name.startswith(NEUTRAL)


def is_screenable(name: str) -> bool:
    """Whether it is quick, and can show a change."""
    is_whole_schedule = PASSES[name].phase == KERNELS and not is_step(name)
    return not (is_neutral(name) or name in SLOW or is_whole_schedule)


def is_step(name: str) -> bool:
    return name.startswith("Schedule.")


@dataclass
class PassLists:
    """`choose` takes a kind of choice and its names. The graph's motifs have `suggested` some."""

    sampler: Sampler
    choose: Callable[[str, Sequence[str]], str]
    offered: Sequence[str]
    is_gpu: bool
    suggested: list[str] = field(default_factory=list)
    _available: Sequence[str] = ()

    def fit(self, graph: Graph) -> None:
        """Before any list is drawn."""
        self._available = [name for name in self.offered if PASSES[name].fits(graph)]

    def _drawn(self, fits: Callable[[str], bool], count: int) -> list[str]:
        names = list(filter(fits, self._available))
        return [self.choose("pass", names) for _ in range(count if names else 0)]

    def _spelled(self, names: Sequence[str]) -> list[str]:
        return [spell_pass(name, self.sampler) for name in names if name in self._available]

    def _wanted(self, fits: Callable[[str], bool]) -> list[str]:
        names = (name for name in self.suggested if name in self._available and fits(name))
        return [name for name in names if self.sampler.coin(0.8)]

    def for_importer(self) -> list[str]:
        """Only one, since their failures would hide those of the importer."""
        cheap = self._drawn(is_option, int(self.sampler.coin(0.6)))
        return self._spelled(cheap or self._drawn(lambda name: PASSES[name].phase != KERNELS, 1))

    def for_torch(self) -> list[str]:
        """Options, and for `torch.compile` one pipeline: a new graph pays more than another."""
        sampler, only = self.sampler, []
        if "Compile.only" in self._available:
            only = [f"Compile.only pipeline={sampler.choice(PIPELINES)}"]

        def fits(name: str) -> bool:
            return is_option(name) and name != "Compile.only"

        count = sampler.choice([0, 1, 2, 3, 4] if only else [0, 0, 1, 1, 1, 2])
        options = self._spelled([*dict.fromkeys(self._wanted(fits) + self._drawn(fits, count))])
        # With none at all, the run would draw some. Every pipeline of TVM has this one anyway.
        return only + options or self._spelled(["Normalize"]) or self.for_importer()

    def on_operators(self, most: int = 6) -> list[str]:
        def fits(name: str) -> bool:
            return PASSES[name].phase != KERNELS and is_screenable(name)

        count = self.sampler.integer(0, 1) if self.is_gpu else self.sampler.integer(1, most)
        return self._spelled(self._wanted(fits) + self._drawn(fits, count))

    def lowering(self) -> list[str]:
        return self._spelled(FUSION if self.sampler.coin(0.6) else FUSION[:1])

    def steps(self, count: int) -> list[str]:
        return self._spelled(self._drawn(is_step, count))

    def unscreened(self, *, is_scheduled: bool) -> list[str]:
        """Those that screening leaves out."""

        def fits(name: str) -> bool:
            return PASSES[name].phase != KERNELS and not is_screenable(name)

        count = self.sampler.integer(0, 1 if self.is_gpu else 2)
        passes = self._spelled(self._wanted(fits) + self._drawn(fits, count))
        kinds = ["kept", "whole"] if self.is_gpu else ["kept", "kept", "whole"]
        if is_scheduled or self.choose("kernels", kinds) == "kept":
            return passes
        return passes + self._spelled(FUSION * self.sampler.coin(0.6)) + self._whole_schedule()

    def _whole_schedule(self) -> list[str]:
        def is_whole(name: str) -> bool:
            return PASSES[name].phase == KERNELS and not is_step(name)

        names = self._wanted(is_whole) or GENERAL_SCHEDULES * self.is_gpu
        return self._spelled(self._drawn(names.__contains__ if names else is_whole, 1))

    def aimed_at(self, name: str) -> list[str]:
        """With a few others around it."""
        aim, sampler = aim_at(name), self.sampler

        def others(chance: float) -> list[str]:
            count = sampler.integer(1, 2) if sampler.coin(chance) else 0
            return self._spelled(self._drawn(lambda x: PASSES[x].phase == OPERATORS, count))

        own = [aim.spelling] if aim.spelling else self._spelled([name])
        fusion = self.lowering() if PASSES[name].phase == KERNELS else []
        return others(0.15) + fusion + self._spelled(aim.before) + own + others(0.3)
