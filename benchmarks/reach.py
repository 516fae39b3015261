"""Measures what reaches each part of a compiler, and writes the table that `graphcov gaps` reads.

python benchmarks/reach.py tvm-blocks --measure out/reach    # makes the runs first
python benchmarks/reach.py tvm-blocks RUN...                 # from runs or folders of runs
python benchmarks/reach.py tvm-gcov --measure out/reach tvm.root=TREE tvm.python=INTERPRETER

More runs, and longer ones, give more and surer advice. They must be of one build, without filters.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path

import numpy as np
from reach_causes import DEFAULT, GPU, Causes, is_gpu

from graphcov.compilers.protocol import version_key
from graphcov.coverage.layout import Layout
from graphcov.experiments.analysis import load
from graphcov.experiments.analysis.gaps_runs import find_layout, layout_of_lines
from graphcov.experiments.analysis.gaps_table import COMPILERS, Barrier, pack_ways
from graphcov.experiments.configuration.assembly import create_compiler
from graphcov.experiments.configuration.composing import compose_config
from graphcov.experiments.configuration.overrides import parse_with_overrides
from graphcov.graph.errors import InputError

COMMON = ("limit=100000000", "step=100000", "minutes=5", "workers=1", "findings.reduce_seconds=0")
SWEEP, GUIDED = "generator=sweep model=plain cases=200", "generator=guided seed=1,2,3,4"
HUNTS = "experiment=hunt seed=1,2,3,4,5,6,7,8,9,10"
RELAY_GPUS = Barrier(
    r"src/target/.*(cuda|opencl|metal|webgpu|nvptx|amdgpu|rocm|spirv|ptx)",
    "it is for GPUs, which graphcov tests only through Relax",
    False,
)


@dataclass(frozen=True)
class Plan:
    compiler: str  # its folder
    sweeps: Sequence[str]
    base: Sequence[str] = ()  # overrides that any advice needs
    lines: bool = False  # whether it is about the Python lines beside the blocks
    # From a target to the files of its back end. They are out of reach if the build refuses it.
    back_ends: Mapping[str, str] = field(default_factory=dict)
    barriers: Sequence[Barrier] = ()  # that come from graphcov itself


PLANS = {
    "tvm-blocks": Plan(
        "tvm",
        # In a hunt, a GPU is first to reach the tuner, which would then seem to need one.
        (SWEEP, GUIDED, HUNTS, "generator=guided focus=MetaSchedule.Tuned"),
        back_ends={
            **{kind: f"src/backend/{kind}/" for kind in ("rocm", "vulkan", "hexagon", "trn")},
            "nvptx": "src/backend/cuda/codegen/llvm/",
        },
    ),
    "tvm-python": Plan(
        "tvm", [f"{x} coverage.python_lines=all" for x in (SWEEP, HUNTS)], lines=True
    ),
    "tvm-relay": Plan(
        "tvm", [f"{each} tvm=relay" for each in (SWEEP, GUIDED)], barriers=[RELAY_GPUS]
    ),
    "tvm-gcov": Plan(
        "tvm",
        [f"{each} coverage=gcov frontend=relay levels=[3]" for each in (SWEEP, GUIDED)],
        barriers=[RELAY_GPUS],
    ),
    "onnxruntime": Plan(
        "onnxruntime",
        [f"{each} compiler=onnxruntime" for each in (SWEEP, GUIDED)],
        ["compiler=onnxruntime"],
    ),
    "inductor": Plan(
        "inductor",
        [f"{each} compiler=inductor minutes=20" for each in (SWEEP, GUIDED)],
        ["compiler=inductor"],
        barriers=[
            Barrier(
                r".*(triton|cuda|cutlass|cutedsl|rocm|xpu|mtia|[/_]mps)",
                "it is for GPUs, and graphcov runs torch.compile on the CPU",
                False,
            )
        ],
    ),
}


def refusals(plan: Plan) -> list[Barrier]:
    barriers = []
    for target, folder in plan.back_ends.items():
        try:
            create_compiler(compose_config([f"tvm.target={target}"])).probe()
        except InputError as error:
            print(error)
            reason = f"tvm.target={target} does not work with this build as it is installed"
            barriers.append(Barrier(folder, reason, True))
    return barriers


def targets_of_files(causes: Causes, layout: Layout, measured: list[str]) -> dict[str, list[str]]:
    """For the files in which four fifths of what was reached needs a target."""
    reached, needing = Counter[int](), Counter[int]()
    for file, cause, size in zip(causes.files, causes.causes, causes.sizes, strict=True):
        reached[file] += size
        # A GPU may merely have been first to reach the code of a pass that CPUs have too.
        if not causes.runs_by_default(cause.get("pass", "")):
            needing[file] += size * (GPU in cause or "target" in cause)
    found = {}
    for file, counts in sorted(causes.targets_by_file().items()):
        targets = sorted(name for name, count in counts.items() if 20 * count >= needing[file])
        if 5 * needing[file] >= 4 * reached[file] and targets:
            # Only the first to reach a unit is seen, so code that many share may hide some.
            is_shared = sum(map(is_gpu, targets)) > 2
            found[layout.files[file]] = list(filter(is_gpu, measured)) if is_shared else targets
    return found


def tabulate(plan: Plan, places: Sequence[Path]) -> dict[str, object]:
    results = load(*places)  # refuses a mix of builds
    runs = {path: results.states[name] for name, path in results.trials[["trial", "path"]].values}
    first, state = next(iter(runs.items()))
    if plan.lines:
        if len({each["python_lines"]["total"] for each in runs.values()}) > 1:
            sys.exit("every run needs coverage.python_lines=all")
        layout = layout_of_lines(first / "python_files.csv", state["python_lines"]["total"])
    else:
        layout = find_layout(runs)
    if layout is None:
        sys.exit("at least one run needs a units.json")
    causes = Causes(list(runs), layout, lines=plan.lines)
    of_group = causes.ways(plan.base)
    ways = sorted(set(of_group), key=astuple)
    numbers = {way: number for number, way in enumerate(ways, start=1)}
    way_of_unit = np.zeros(len(layout.file_of_unit), int)
    way_of_unit[causes.units] = np.array([numbers[way] for way in of_group])[causes.group_of_unit]
    targets = sorted({each.target for each in causes.programs if each.target} - {DEFAULT})
    print(f"{len(causes.units):,} units reached, in {len(ways)} ways")
    return {
        "compiler": state["compiler"],
        "version": state["versions"][version_key(state["compiler"])],
        "build": state["build"],
        "meter": "python" if plan.lines else state["meter"],
        "total": len(way_of_unit),
        "runs": len(runs),
        "programs": len(causes.programs),
        "ways": list(map(astuple, ways)),
        "passes": {x: [*plan.base, *causes.focus_on(x)] for x in sorted(causes.routes_of_pass)},
        "targets": [DEFAULT, *targets] if targets else [],
        "targets_of_file": targets_of_files(causes, layout, targets),
        "barriers": [astuple(each) for each in (*plan.barriers, *refusals(plan))],
        "spans": layout.to_json(),
        "packed_ways": pack_ways(way_of_unit),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=PLANS)
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--measure", type=Path, metavar="DIR", help="make runs in this folder")
    options, chosen = parse_with_overrides(parser, sys.argv[1:], "tvm.root=TREE")
    plan, graphcov = PLANS[options.table], Path(sys.executable).with_name("graphcov")
    for sweep in plan.sweeps if options.measure else ():
        given = dict(each.split("=", 1) for each in (*COMMON, *sweep.split(), *chosen))
        overrides = [f"{key}={value}" for key, value in given.items()]
        command = [graphcov, "run", "--multirun", *overrides, f"out={options.measure}"]
        subprocess.run(command, check=True)
    table = tabulate(plan, [*options.runs, *filter(None, [options.measure])])
    rows = (f'"{key}":{json.dumps(x, separators=(",", ":"))}' for key, x in table.items())
    path = COMPILERS / plan.compiler / "reach" / f"{options.table}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    print(f"{path}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
