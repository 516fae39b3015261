"""Compares the gcov meter with gcovr, and a campaign with a process per model, on your own build.

    python benchmarks/gcov_speed.py tvm.root=TREE tvm.python=INTERPRETER [KEY=VALUE ...]

One Muffin campaign, from an empty cache, feeds both engines from the same processes. Afterwards
gcovr takes some of the same snapshots, and the exported cases run in a process each, one after
another as in GenCoG's scripts. The campaign uses all cores, so the CPU ratio is the one that owes
nothing to parallel work. Exits 1 if the engines differ.
"""

import argparse
import contextlib
import dataclasses
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np

from graphcov.compilers.protocol import Compiler
from graphcov.conf.schema import Config
from graphcov.coverage.protocol import AgentSpec, Snapshot, Trace
from graphcov.experiments.campaign.trial import run_trial
from graphcov.experiments.commands import export
from graphcov.experiments.configuration import assembly
from graphcov.experiments.configuration.composing import compose_config
from graphcov.experiments.configuration.overrides import parse_with_overrides

# The paper's protocol, over its first step.
OVERRIDES = [
    *("generator=muffin", "model=dag", "limit=1000", "step=1000", "inputs=unit", "timeout=600"),
    *("coverage=gcov", "findings.reduce_seconds=0"),
]
open_meter = assembly.open_meter


def process_seconds() -> float:
    """CPU time of this process and of all that it has waited for."""
    return sum(os.times()[:4])


class Costs(defaultdict[str, np.ndarray]):
    """CPU and wall seconds, by name."""

    def __init__(self) -> None:
        super().__init__(lambda: np.zeros(2))

    @contextlib.contextmanager
    def of(self, name: str, clock: Callable[[], float] = process_seconds) -> Iterator[None]:
        before = np.array([clock(), time.monotonic()])
        yield
        self[name] += np.array([clock(), time.monotonic()]) - before


class PairedMeter:
    """The incremental meter, timed. Each case's .gcda files are set aside for the gcovr meter."""

    def __init__(self, config: Config, tvm: Compiler, folder: Path, costs: Costs) -> None:
        self._folder, self._costs = folder, costs
        with costs.of("index"):
            self._meter = open_meter(config, tvm, folder / "incremental", print)
        self.name, self.unit, self.tally = self._meter.name, self._meter.unit, self._meter.tally
        coverage = dataclasses.replace(config.coverage, engine="gcovr")
        reference = dataclasses.replace(config, coverage=coverage)
        self.reference = open_meter(reference, tvm, folder / "gcovr", print)
        self.kept: list[Path] = []  # the floor's folder, then each case's
        self.case_seconds: list[float] = []
        self.snapshots: list[tuple[int, Snapshot]] = []  # with the number of folders in each

    def agent(self) -> AgentSpec:
        own, reference = self._meter.agent(), self.reference.agent()
        assert own and reference
        # A second copy of the C library has its own state. It must leave the counters alone, and
        # save the floor before the other agent resets them.
        native = shutil.copy(reference.options["native"], self._folder)
        agents = {
            "gcda": (str(reference.path), {**reference.options, "native": native, "layout": None}),
            "save": (str(own.path), dict(own.options)),
        }
        path = Path(__file__).resolve().with_name("gcov_paired_agent.py")
        return dataclasses.replace(own, path=path, options=agents)

    def read(self, folder: Path) -> Trace:
        with self._costs.of("read", time.thread_time):
            return Trace(self._meter.read(folder / "save").units, folder)

    def commit(self, trace: Trace) -> np.ndarray:
        timing = trace.folder / "seconds.json"
        seconds = json.loads(timing.read_text()) if timing.exists() else {}
        self.case_seconds.append(seconds.pop("case", [0.0])[0])
        for name, cost in seconds.items():
            self._costs[name] += cost
        self.kept.append(self._folder / f"gcda-{len(self.kept)}")
        shutil.move(trace.folder / "gcda", self.kept[-1])
        with self._costs.of("commit", time.thread_time):
            return self._meter.commit(Trace(trace.units, trace.folder / "save"))

    def snapshot(self) -> Snapshot:
        with self._costs.of("snapshot", time.thread_time):
            self.snapshots.append((len(self.kept), self._meter.snapshot()))
        return self.snapshots[-1][1]

    def keep_in(self, run_folder: Path) -> None:
        self._meter.keep_in(run_folder)

    def finish(self, run_folder: Path) -> None:
        self._meter.finish(run_folder)


def spread(count: int, among: int) -> list[int]:
    """Evenly spaced places that end with the last."""
    return sorted(set(np.linspace(among - 1, 0, min(count, among)).round().astype(int).tolist()))


def run_campaign(config: Config, folder: Path, costs: Costs) -> tuple[PairedMeter, dict]:
    meters = []

    def open_paired(config: Config, tvm: Compiler, *_: object) -> PairedMeter:
        meters.append(PairedMeter(config, tvm, folder, costs))
        return meters[0]

    with mock.patch.object(assembly, "open_meter", open_paired), costs.of("campaign"):
        state = run_trial(config, name="muffin")
    return meters[0], state


def compare_with_gcovr(meter: PairedMeter, places: list[int], costs: Costs) -> bool:
    added, all_equal = 0, True
    for place in places:
        count, ours = meter.snapshots[1 + place]
        for folder in meter.kept[added:count]:
            meter.reference.commit(meter.reference.read(folder))
        added = count
        with costs.of("gcovr"):
            theirs = meter.reference.snapshot()
        differing = sorted({name for name, _ in ours.files.items() ^ theirs.files.items()})
        all_equal &= not differing
        print(
            f"after {count - 1} cases: incremental {ours.covered} of {ours.total} lines, gcovr "
            f"{theirs.covered} of {theirs.total}; {len(differing)} of {len(theirs.files)} files "
            "differ",
            *differing[:10],
            flush=True,
        )
    return all_equal


def run_processes(config: Config, indices: list[int], folder: Path, costs: Costs) -> None:
    """As the paper does: each process adds its counters to the .gcda files when it exits."""
    interpreter = assembly.find_interpreter(config)
    environment = interpreter.environment(folder / "counters")
    chosen = [f"--index={index}" for index in indices]
    export.main([str(config.out), f"--to={folder / 'scripts'}", *chosen])
    for script in sorted((folder / "scripts").iterdir()):
        with costs.of("processes"):
            subprocess.run([interpreter.python, script], env=environment, capture_output=True)


def show(label: str, figures: np.ndarray, note: str = "") -> None:
    print(f"{label:<58}{figures[0]:>10.3f}{figures[1]:>10.3f}  {note}".rstrip())


def report(costs: Costs, *, snapshots: int, gcovr_runs: int, process_scale: float) -> None:
    per_case_work = costs["save"] + costs["read"] + costs["commit"]
    alone = costs["snapshot"] / (snapshots + 1)
    in_all = (per_case_work + costs["snapshot"]) / snapshots
    gcovr = costs["gcovr"] / gcovr_runs
    campaign = costs["campaign"]
    processes = costs["processes"] * process_scale
    baseline = processes + gcovr * snapshots
    scaled = f"extrapolated from {gcovr_runs} of {snapshots}" if gcovr_runs < snapshots else ""
    print(f"\n{'':<58}{'CPU s':>10}{'wall s':>10}")
    show("index, once a build", costs["index"])
    for name in ("save", "read", "commit"):
        show(f"all cases: {name} counters", costs[name])
    show("incremental snapshot alone", alone)
    show("incremental snapshot with its cases' save, read and commit", in_all)
    show("gcovr snapshot", gcovr)
    show("campaign, with index and generation", campaign)
    show("  of which .gcda files, only for this comparison", costs["gcda"])
    sampled = f"extrapolated from {1 / process_scale:.0%} of the work" if process_scale > 1 else ""
    show("a process per model", processes, sampled)
    show("gcovr at every snapshot", gcovr * snapshots, scaled)
    print(f"\n{'ratios':<58}{'CPU':>10}{'wall':>10}")
    show("snapshot alone", gcovr / alone)
    show("snapshot with its cases' work", gcovr / in_all, "target 100")
    show("  if the whole campaign were one step", gcovr / (per_case_work + alone), "target 100")
    show("campaign", baseline / campaign, "target 10")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--gcovr-snapshots", type=int, default=3, help="how many really run")
    parser.add_argument("--processes", type=int, help="how many models really run (default: all)")
    options, overrides = parse_with_overrides(parser, sys.argv[1:])
    if options.gcovr_snapshots < 1 or (options.processes is not None and options.processes < 1):
        parser.error("at least one snapshot and one process must run")
    with tempfile.TemporaryDirectory(prefix="graphcov-benchmark-") as name:
        folder, costs = Path(name), Costs()
        os.environ["GRAPHCOV_CACHE"] = str(folder / "cache")
        config = compose_config([*OVERRIDES, f"out={folder / 'run'}", *overrides])
        meter, state = run_campaign(config, folder, costs)
        snapshots = len(meter.snapshots) - 1  # the paper takes none at 0 vertices
        places = spread(options.gcovr_snapshots, snapshots)
        all_equal = compare_with_gcovr(meter, places, costs)

        records = map(json.loads, Path(str(config.out), "cases.jsonl").read_text().splitlines())
        ran = [row["index"] for row in records if row["verdict"] not in ("invalid", "unsupported")]
        # Only a case that reached TVM has a timing, so a sample is sound if those are the same.
        weights = meter.case_seconds[1:]
        wanted = options.processes if options.processes and len(weights) == len(ran) else len(ran)
        sample = spread(wanted, len(ran))
        run_processes(config, [ran[place] for place in sample], folder, costs)
        scale = 1.0 if len(sample) == len(ran) else sum(weights) / np.take(weights, sample).sum()
        print(
            f"\n{state['vertices']} vertices in {len(ran)} models, which took TVM "
            f"{sum(weights):.1f} CPU s; {snapshots} snapshots; {len(sample)} processes run"
        )
        report(costs, snapshots=snapshots, gcovr_runs=len(places), process_scale=scale)
    return 0 if all_equal else 1


if __name__ == "__main__":
    sys.exit(main())
