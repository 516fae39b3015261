"""Measures each baseline's diversity as GenCoG does, and prints it beside the original's.

Exits 1 if a figure is further from the original's than the tolerance, or the ranking differs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

LIMIT = 20_000
TOLERANCE = 0.05
# The original's figures are single runs, so two that lie closer than this are a tie.
TIE = 0.01


@dataclass(frozen=True)
class Figures:
    vertex: float
    edge: float
    vertices_per_second: float


# From GenCoG's own scripts at commit ea4208e, on TVM 0.9.0.
ORIGINAL = {
    "muffin/dag": Figures(0.252, 0.455, 68),
    "muffin/template": Figures(0.251, 0.455, 70),
    "dag/ws": Figures(0.323, 0.899, 53),
    "dag/rn": Figures(0.364, 0.907, 66),
    "gencog/directed": Figures(0.602, 0.963, 13),
}


def measure(baseline: str, seed: int) -> Figures:
    generator, model = baseline.split("/")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        command = [sys.executable, str(Path(__file__).parents[1] / "run.py")]
        command += [f"generator={generator}", f"model={model}", f"seed={seed}", f"out='{out}'"]
        command += ["ops=shared", "protocol=none", f"limit={LIMIT}"]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{baseline} failed:\n{result.stderr}")
        run = json.loads((out / "run.json").read_text())
    diversity = run["diversity"]
    return Figures(diversity["vertex"], diversity["edge"], run["vertices"] / run["seconds"]["wall"])


def shortfalls(measured: dict[str, Figures], metric: str) -> list[str]:
    ours = {name: getattr(figures, metric) for name, figures in measured.items()}
    theirs = {name: getattr(ORIGINAL[name], metric) for name in measured}
    return [
        f"{name}: {metric} diversity differs by {ours[name] - theirs[name]:+.3f}"
        for name in measured
        if abs(ours[name] - theirs[name]) > TOLERANCE
    ] + [
        f"{higher} should rank above {lower} in {metric} diversity"
        for higher, lower in permutations(measured, 2)
        if theirs[higher] - theirs[lower] > TIE and ours[higher] <= ours[lower]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ORIGINAL, default=ORIGINAL)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    print("| Generator | Vertex | Original | Edge | Original | Vertices a second | Original |")
    print("|---|---|---|---|---|---|---|")
    measured = {}
    for name in arguments.only:
        ours = measured[name] = measure(name, arguments.seed)
        theirs = ORIGINAL[name]
        print(
            f"| {name} | {ours.vertex:.3f} | {theirs.vertex:.3f} "
            f"| {ours.edge:.3f} | {theirs.edge:.3f} "
            f"| {ours.vertices_per_second:,.0f} | {theirs.vertices_per_second} |",
            flush=True,
        )
    if found := shortfalls(measured, "vertex") + shortfalls(measured, "edge"):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
