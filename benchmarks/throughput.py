"""Where a campaign's CPU time goes, as ratios within one run of this script. Linux only.

    python benchmarks/throughput.py [--cases 100] [KEY=VALUE ...]

For example, generator=muffin or generator=guided. It runs the campaign, then the same cases again:
each on a fork server with the meter and on one without, at LLVM level 0, and in a process of its
own. Only one works at a time. Exits 1 if a target is missed.
"""

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from targets import ROOT, judge

from graphcov.conf.schema import Config
from graphcov.experiments.configuration import assembly
from graphcov.experiments.configuration.composing import compose_config
from graphcov.experiments.configuration.overrides import parse_with_overrides
from graphcov.experiments.store.journal import Entry, Journal
from graphcov.experiments.store.run_folder import read_state

WARM_CASES = 50
SAMPLED_PROCESSES = 20


def cpu_seconds_of(command: list, **options: object) -> float:
    """With all its descendants."""
    before = sum(os.times()[2:4])
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    return sum(os.times()[2:4]) - before


def meter_overhead(config: Config, entries: list[Entry], folder: Path) -> float:
    """The two servers take turns, so that both meet the same machine."""
    tvm, costs = assembly.find_compiler(config), np.zeros(2)
    meter = assembly.open_meter(config, tvm, folder, print)
    with (
        assembly.create_runner(config, tvm, meter=meter) as metered,
        assembly.create_runner(config, tvm) as plain,
    ):
        metered.restore(np.concatenate([entry.units for entry in entries[:WARM_CASES]]))
        for entry in entries[WARM_CASES:]:
            for side in np.roll([0, 1], entry.index) if entry.case else ():
                outcome = (metered, plain)[side].run(entry.case)
                costs[side] += outcome.cpu_seconds
                metered.commit(outcome)
    return costs[0] / costs[1] - 1


def other_ways(config: Config, sample: list[Entry], folder: Path) -> tuple[float, float]:
    """CPU time in a process each, and at LLVM level 0, over that in the campaign's children."""
    tvm, script, processes, cheap = assembly.find_compiler(config), folder / "case.py", 0.0, 0.0
    cheaper = assembly.find_compiler(dataclasses.replace(config, llvm_level=0))
    with (
        assembly.create_runner(config, tvm) as runner,
        assembly.create_runner(config, cheaper) as lowest,
    ):
        for entry in sample:
            script.write_text(runner.script(entry.case))
            environment = tvm.interpreter.environment(folder)
            processes += cpu_seconds_of([tvm.interpreter.python, script], env=environment)
            cheap += lowest.run(entry.case).tvm_cpu_seconds
    forked = sum(entry.tvm_cpu_seconds for entry in sample)
    return processes / forked, cheap / forked


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", type=int, default=100)
    options, overrides = parse_with_overrides(parser, sys.argv[1:])
    if options.cases <= WARM_CASES:
        parser.error(f"the meter is timed after {WARM_CASES} cases, so more must run")
    with tempfile.TemporaryDirectory(prefix="graphcov-benchmark-") as name:
        folder, extent = Path(name), [f"cases={options.cases}", "limit=100000000", "step=1000"]
        overrides = [*extent, "workers=1", "findings.reduce_seconds=0", *overrides]
        config = compose_config(overrides)
        assembly.open_meter(
            config, assembly.find_compiler(config), folder, print
        )  # fills the cache
        run = [sys.executable, ROOT / "run.py", *overrides, f"out={folder / 'run'}"]
        total = cpu_seconds_of(run, check=True)
        in_tvm = read_state(folder / "run")["cpu_seconds"]["tvm"]
        entries = [entry for entry, _ in Journal(folder / "run").entries()]
        overhead = meter_overhead(config, entries, folder)
        ran = [entry for entry in entries if entry.tvm_cpu_seconds]
        processes, cheap = other_ways(config, ran[:: -(-len(ran) // SAMPLED_PROCESSES)], folder)
    print(f"{len(entries)} cases took {total:.0f} CPU s, with start-up and generation")
    print(f"TVM's time at llvm_level=0: {cheap:.2f} of that at the default")
    print(f"the meter's cost after {WARM_CASES} cases: {overhead:.1%} (target 5% at most)")
    met = [
        overhead <= 0.05,
        judge("share inside TVM", in_tvm / total, 0.9, ".1%"),
        judge("cases a core-hour against a process each", processes * in_tvm / total, 1.5),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
