"""Works out what reached each unit, from the programs that were first to reach it in several runs.

Those programs are the unit's witnesses, one a run. What they all have in common is the cause if
chance can hardly explain it. A unit with too few witnesses takes a cause that they have, and that
is proved for others in its file. A lone operator of a sweep is proof enough by itself.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from graphcov.compilers.tvm.targets import GPU_KINDS
from graphcov.coverage.layout import Layout
from graphcov.experiments.analysis.gaps_table import Way
from graphcov.experiments.store.journal import Journal
from graphcov.experiments.store.run_folder import read_state
from graphcov.graph.operators import OPERATORS
from graphcov.graph.passes import name_of

CHANCE = 0.004
PROVED_IN_FILE = 10  # units
DEFAULT, GPU, USUAL_GPU = "llvm", "gpu", "cuda"

Trait = tuple[str, str]  # such as ("pass", "FuseOps")


@dataclass(frozen=True)
class Program:
    """`None` stands for what a run does not record of a screened program."""

    generator: str
    frontend: str  # empty for the compiler's own
    is_gpu: bool
    target: str | None
    passes: frozenset[str]
    operators: frozenset[str] | None
    is_lone: bool = False

    def traits(self) -> dict[str, frozenset[str] | None]:
        return {
            "frontend": frozenset([self.frontend]) - {""},
            GPU: frozenset([GPU] * self.is_gpu),
            "target": None if self.target is None else frozenset([self.target]) - {DEFAULT},
            "pass": self.passes,
            "operator": self.operators,
        }


def is_gpu(target: str) -> bool:
    return target.startswith((*GPU_KINDS, "nvidia/", "qcom/adreno"))


def programs_of(run: Path, *, lines: bool) -> Iterator[tuple[Program, np.ndarray]]:
    """Each with the units that it was first to reach, or with the Python lines beside them."""
    state = read_state(run)
    target = state["config"]["tvm"]["target"]
    for entry, _ in Journal(run).entries():
        if (case := entry.case) is None:
            continue
        frontend, own = case.route.frontend or state["frontend"], case.route.target or target
        whole = Program(
            state["generator"],
            frontend if state["compiler"] == "TVM" and frontend in ("onnx", "torch") else "",
            is_gpu(own or DEFAULT),
            own or DEFAULT,
            frozenset(map(name_of, case.passes)),
            frozenset(case.operators),
            # The first case also reaches all that any case would.
            state["generator"] == "sweep" and entry.index > 0 and len(set(case.operators)) == 1,
        )
        for each in (entry, *entry.screened):
            program = whole
            if each is not entry:
                # A hunt's batch shares the case's kind of target, and no more.
                is_open = target == "all" and (each.is_lowered or whole.is_gpu)
                known = None if is_open else DEFAULT if target == "all" else whole.target
                program = replace(whole, target=known, passes=frozenset(each.passes))
                program = replace(program, operators=None)
            yield program, each.python_lines - state["total"] if lines else each.units


def without_companions(programs: Sequence[Program]) -> list[Program]:
    """A pass that another brings along, as a schedule does legalisation, explains nothing there."""
    together: dict[str, Counter[str]] = defaultdict(Counter)
    for each in programs:
        for name in each.passes:
            together[name].update(each.passes)
    brought = {
        name: {
            other
            for other, count in counts.items()
            if together[other][other] > counts[name] and count >= max(0.8 * counts[name], 10)
        }
        for name, counts in together.items()
    }
    return [
        replace(each, passes=each.passes.difference(*(brought[name] for name in each.passes)))
        for each in programs
    ]


class Causes:
    def __init__(self, runs: Sequence[Path], layout: Layout, *, lines: bool) -> None:
        self.programs: list[Program] = []
        firsts = []
        numbers: dict[Program, int] = {}  # runs of one seed share cases, which are one witness
        for run in runs:
            first = np.full(len(layout.file_of_unit), -1, np.int32)
            for program, units in programs_of(run, lines=lines):
                first[units] = numbers.get(program, len(self.programs))
                if program.operators is not None:
                    numbers.setdefault(program, len(self.programs))
                self.programs.append(program)
            firsts.append((np.flatnonzero(first >= 0), first[first >= 0]))
        self.units = np.unique(np.concatenate([units for units, _ in firsts]))
        rows = np.full((len(self.units), len(runs) + 1), -1, np.int32)
        rows[:, 0] = layout.file_of_unit[self.units]
        for column, (units, first) in enumerate(firsts, start=1):
            rows[np.searchsorted(self.units, units), column] = first
        # Units of one file with the same witnesses are judged together.
        groups: dict[bytes, int] = {}
        self.group_of_unit = np.array([groups.setdefault(x.tobytes(), len(groups)) for x in rows])
        distinct = [np.frombuffer(row, np.int32) for row in groups]
        self.files = [int(row[0]) for row in distinct]
        self.witnesses = [sorted(set(row[1:].tolist()) - {-1}) for row in distinct]
        self.sizes = np.bincount(self.group_of_unit).tolist()
        self.routes_of_pass: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for each in self.programs:
            for name in each.passes:
                route = each.frontend, each.target or USUAL_GPU * each.is_gpu
                self.routes_of_pass[name][route] += 1
        self.causes = self._find_causes()

    def _find_causes(self) -> list[dict[str, str]]:
        """For each group, at most one of each kind."""
        traits = [program.traits() for program in without_companions(self.programs)]
        rates: dict[Trait, float] = {}
        for kind in traits[0]:
            known = [each for program in traits if (each := program[kind]) is not None]
            counts = Counter(name for each in known for name in each)
            rates |= {(kind, name): count / len(known) for name, count in counts.items()}
        shared, proved = [], defaultdict(Counter[Trait])
        for file, witnesses, size in zip(self.files, self.witnesses, self.sizes, strict=True):
            chances = {}
            for kind in traits[0]:
                asked = self._for_passes(witnesses) if kind == "pass" else witnesses
                known = [each for at in asked if (each := traits[at][kind]) is not None]
                if kind == "operator" and 2 * len(known) < len(witnesses):
                    continue  # the few that record theirs may owe them to a pass
                for name in frozenset.intersection(*known) if known else ():
                    # Any of a witness's traits might have been the one that all happen to have.
                    chances[kind, name] = min(map(len, known)) * rates[kind, name] ** len(known)
            shared.append(chances)
            proved[file].update({x: size for x, chance in chances.items() if chance <= CHANCE})
        causes = []
        for file, chances, witnesses in zip(self.files, shared, self.witnesses, strict=True):
            held = proved[file]
            fit = [x for x in chances if chances[x] <= CHANCE or held[x] >= PROVED_IN_FILE]
            cause = dict(sorted(fit, key=lambda x: (chances[x] <= CHANCE, held[x], x)))
            if "pass" not in cause:
                plain = self._for_passes(witnesses)
                cause |= self._one_of([traits[at]["pass"] or () for at in plain], held)
            causes.append(cause)
        return causes

    def _for_passes(self, witnesses: list[int]) -> list[int]:
        """A GPU's pipeline does by itself what a CPU's needs a pass for."""
        return [at for at in witnesses if not self.programs[at].is_gpu] or witnesses

    def _one_of(self, passes: Sequence[Iterable[str]], held: Counter[Trait]) -> dict[str, str]:
        """For code that several passes of a file share: each witness has one of them."""
        found = Counter[str]()
        for names in passes:
            if not (own := [name for name in names if held["pass", name] >= PROVED_IN_FILE]):
                return {}
            found.update(own)
        return {
            "pass": max(found, key=lambda name: (self.runs_by_default(name), found[name], name))
        }

    def runs_by_default(self, name: str) -> bool:
        return any(target == DEFAULT for _, target in self.routes_of_pass.get(name, ()))

    def targets_by_file(self) -> dict[int, Counter[str]]:
        """The units of each file that need a target, by the targets seen to reach them."""
        targets: dict[int, Counter[str]] = defaultdict(Counter)
        for group, cause in enumerate(self.causes):
            if GPU in cause or "target" in cause:
                seen = {self.programs[at].target for at in self.witnesses[group]}
                targets[self.files[group]].update({x: self.sizes[group] for x in seen if x})
        return targets

    def ways(self, base: Sequence[str]) -> list[Way]:
        """For each group. `base` holds the overrides that choose the compiler."""
        by_file = self.targets_by_file()
        return [self._way(group, base, by_file) for group in range(len(self.causes))]

    def focus_on(self, name: str, frontend: str = "", target: str = "") -> tuple[str, ...]:
        """Not every frontend and target has every pass, so it keeps to one on which that ran."""
        routes = self.routes_of_pass[name]

        def fit(route: tuple[str, str]) -> tuple[bool, bool, bool, int]:
            is_alike, is_same = is_gpu(route[1]) == is_gpu(target), route[1] == (target or DEFAULT)
            return is_alike, route[0] == frontend, is_same, routes[route]

        route = route_overrides(*max(sorted(routes), key=fit))
        return "generator=guided", *route, f"focus={name}"

    def _way(self, group: int, base: Sequence[str], by_file: dict[int, Counter[str]]) -> Way:
        cause, witnesses = self.causes[group], [self.programs[x] for x in self.witnesses[group]]
        if lone := next((each for each in witnesses if each.is_lone), None):
            name = min(lone.operators or ())
            return Way("operator", name, (*base, "generator=sweep", f"ops=[{name}]"))
        frontend, target = cause.get("frontend", ""), cause.get("target", "")
        if GPU in cause and not target:
            seen = Counter(x.target for x in witnesses if x.target) or by_file[self.files[group]]
            target = (
                USUAL_GPU if USUAL_GPU in seen else max(sorted(seen), key=seen.get, default="all")
            )
        if name := cause.get("pass"):
            on = USUAL_GPU if target == "all" else target
            return Way("pass", name, (*base, *self.focus_on(name, frontend, on)))
        guided = (*base, "generator=guided", *route_overrides(frontend, target))
        if target:
            return Way("target", short_name(target), guided)
        if name := cause.get("operator"):
            # No key chooses among the operators of ONNX models.
            pool = [f"ops=[{name}]"] if name in OPERATORS else []
            return Way("operator", name, (*guided, *pool))
        if frontend:
            return Way("frontend", frontend, guided)
        plain = {x.generator for x in witnesses if (x.frontend, x.target) == ("", DEFAULT)}
        if not plain:
            return Way("generator", "guided, in a hunt", (*base, "experiment=hunt"))
        name = "guided" if "guided" in plain else min(plain)
        return Way("generator", name, (*base, f"generator={name}"))


def route_overrides(frontend: str, target: str) -> tuple[str, ...]:
    if target.startswith("{"):  # Hydra takes no quotes around keys
        target = json.dumps(json.loads(target), separators=(",", ":")).replace('"', "")
    chosen = {"frontend": frontend, "tvm.target": "" if target == DEFAULT else target}
    return tuple(f"{key}={value}" for key, value in chosen.items() if value)


def short_name(target: str) -> str:
    return json.loads(target)["mtriple"] if target.startswith("{") else target
