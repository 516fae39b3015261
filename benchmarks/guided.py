"""Holds the guided generator against its targets. Exits 1 if one is missed.

    python benchmarks/guided.py PART [--minutes 20] [--out out/guided] [KEY=VALUE ...]

stock        every generator for 5,000 vertices with protocol=stock
passes       guided on a CPU with feedback and without, for the same time
feedback     the hunt with feedback and without, on five seeds, at equal CPU time
focus        each optional graph pass in focus, on one seed
rediscovery  guided on TVM 0.25, until it has met four of the six public bugs
bugs         guided with reduction; whether a finding is real is for a reader to say

Each part is a multirun, so running it again continues it.
"""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

import pandas as pd
from targets import ROOT, judge

from graphcov.compilers.tvm import Tvm
from graphcov.experiments import analysis
from graphcov.experiments.configuration.overrides import parse_with_overrides
from graphcov.generators.guided.pass_lists import is_neutral
from graphcov.graph.passes import KERNELS, PASSES

SEEDS = (101, 102, 103)
ALL_SEEDS = f"seed={','.join(map(str, SEEDS))}"
FEEDBACK_SEEDS = "311,312,313,314,315"
HUNT = 300_414  # the blocks of a twenty-minute hunt with no screening, to be reached in five
UNLIMITED = ("generator=guided", "limit=100000000", "step=500")


def multirun(out: Path, *overrides: str) -> analysis.Results:
    command = [sys.executable, ROOT / "run.py", "--multirun", f"out={out}", *overrides]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return analysis.load(out)


def stock(out: Path, _: float, overrides: list[str]) -> list[bool]:
    results = multirun(out, "experiment=compare", ALL_SEEDS, *overrides)
    finals = [analysis.final_coverage(results, axis) for axis in ("vertices", "cpu_seconds")]
    names = ["at the limit", f"at {finals[1]['cpu_seconds'][0]:.0f} CPU s"]
    medians = [each.groupby("label")["covered"].median() for each in finals]
    print(pd.concat(medians, axis=1, keys=names).to_string(float_format="{:,.0f}".format))
    by_vertices, by_time = (each["guided"] / each.drop("guided") for each in medians)
    is_nnsmith = by_vertices.index.str.startswith("nnsmith")
    validity = results.trials.groupby("label")["validity"].median()["guided"]
    return [
        judge("against the best of the paper's four", by_vertices[~is_nnsmith].min(), 1.4),
        judge("against NNSmith", by_vertices[is_nnsmith].min(), 1),
        judge("against the best at equal CPU time", by_time.min(), 1),
        judge("validity", validity, 0.99, ".1%"),
    ]


def passes(out: Path, minutes: float, overrides: list[str]) -> list[bool]:
    settings = f"minutes={minutes}", "findings.reduce_seconds=0", "generator.feedback=true,false"
    results = multirun(out, *UNLIMITED, ALL_SEEDS, *settings, *overrides)
    trials = results.trials.assign(feedback=results.trials["label"].str.contains("feedback=true"))
    table = trials.pivot_table("covered", "seed", "feedback")
    print(table.to_string(float_format="{:,.0f}".format))
    return [
        judge("blocks", table[True].median(), 200_000, ",.0f"),
        judge(
            "feedback on against off, at the least", (table[True] / table[False]).min(), 1, ".3f"
        ),
        judge("validity", trials.loc[trials["feedback"], "validity"].median(), 0.99, ".1%"),
    ]


def feedback(out: Path, minutes: float, overrides: list[str]) -> list[bool]:
    settings = f"seed={FEEDBACK_SEEDS}", f"minutes={minutes}", "generator.feedback=true,false"
    results = multirun(out, "experiment=hunt", *settings, *overrides)
    table = analysis.at_equal_cpu(results)
    print(table.to_string(float_format="{:,.0f}".format))
    (on,), (off,) = (
        table[table["label"].str.contains(f"feedback={flag}")].itertuples()
        for flag in ("true", "false")
    )
    states = [x for x in results.states.values() if x["config"]["generator"]["feedback"]]
    spent = pd.DataFrame(each["cpu_seconds"] for each in states).sum()
    rate = sum(each["screened"] for each in states) / spent["screened"]
    return [
        judge("blocks, against no feedback", on.covered / off.covered, 1.05, ".3f"),
        judge("findings, against no feedback", on.findings / off.findings, 1.5),
        judge("blocks at the end", statistics.median(x["covered"] for x in states), HUNT, ",.0f"),
        judge("programs screened in a CPU second", rate, 30, ".0f"),
        judge("CPU time outside triage", spent["cases"] / spent[["cases", "triage"]].sum(), 0.8),
    ]


def focus(out: Path, minutes: float, overrides: list[str]) -> list[bool]:
    names = [x for x in Tvm().passes() if PASSES[x].phase != KERNELS and not is_neutral(x)]
    settings = f"focus={','.join(names)}", f"minutes={minutes}", "findings.reduce_seconds=0"
    results, shares = multirun(out, *UNLIMITED, "seed=101", *settings, *overrides), {}
    for state in results.states.values():
        name = state["config"]["focus"]
        shares[name] = state["focus"][name]["changed"] / state["cases"]
        print(f"{name}: changed {shares[name]:.0%} of {state['cases']} cases")
    met = statistics.mean(share >= 0.5 for share in shares.values())
    return [judge("passes that changed half of their cases", met, 0.9, ".0%")]


def rediscovery(out: Path, minutes: float, overrides: list[str]) -> list[bool]:
    old = f"tvm.python={ROOT / '.venv-tvm25/bin/python'}"
    settings = *UNLIMITED, old, f"findings.known={ROOT / 'conf/known_issues.yaml'}", *overrides
    counts = []
    for seed in SEEDS:
        spent, known = 0.0, {}
        while spent < minutes and len(known) < 4:
            spent = min(spent + 2, minutes)
            results = multirun(out / str(seed), *settings, f"seed={seed}", f"minutes={spent}")
            (known,) = (state["known"] for state in results.states.values())
        print(f"seed {seed}, after {spent:g} minutes:", *known, sep="\n  ", flush=True)
        counts.append(len(known))
    return [judge("public bugs met", statistics.median(counts), 4, ".0f")]


def bugs(out: Path, minutes: float, overrides: list[str]) -> list[bool]:
    results = multirun(out, *UNLIMITED, ALL_SEEDS, f"minutes={minutes}", *overrides)
    print(results.findings[["trial", "id", "count", "title"]].to_string(index=False))
    return []


def main() -> int:
    parts = {part.__name__: part for part in (stock, passes, feedback, focus, rediscovery, bugs)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--minutes", type=float, default=20, help="for each timed trial")
    parser.add_argument("--out", type=Path, default=Path("out/guided"))
    options, overrides = parse_with_overrides(parser, sys.argv[1:])
    return int(not all(parts[options.part](options.out / options.part, options.minutes, overrides)))


if __name__ == "__main__":
    sys.exit(main())
