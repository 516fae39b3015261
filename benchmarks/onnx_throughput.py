"""Checked models per CPU second on ONNX Runtime, beside the real NNSmith's, at ten nodes.

    python benchmarks/onnx_throughput.py PYTHON [--seconds 60] [--cases 600]

PYTHON is an interpreter with nnsmith 0.1, torch, onnx and onnxruntime. Start-up counts for neither
side. graphcov runs each model in a sandbox, and its models count only if they have ten nodes or
more and at least half of their values are checked. NNSmith runs each in its own process, at one
level and with no meter, and every model that it finishes counts. So graphcov is measured twice:
with its defaults, and with no meter and only the highest level beside `off`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from targets import ROOT, judge

from graphcov.experiments.store.journal import Journal

NODES = 10


def own_rate(folder: Path, cases: int, *overrides: str) -> float:
    """All cases cost time, also those that do not count."""
    settings = ["generator=gencog", f"generator.vertices={NODES}", "compiler=onnxruntime"]
    settings += [f"cases={cases}", "limit=1000000", "workers=1", "findings.reduce_seconds=0"]
    settings += overrides
    subprocess.run([sys.executable, ROOT / "run.py", *settings, f"out={folder}"], check=True)
    entries, points = zip(*Journal(folder).entries(), strict=True)
    checked = sum(each.vertices >= NODES and (each.checked or 0) >= 0.5 for each in entries)
    return checked / points[-1].cpu_seconds


def rival_rate(python: str, folder: Path, seconds: float) -> float:
    command = [python, ROOT / "benchmarks/nnsmith_rival.py", folder, str(seconds)]
    figures = json.loads(
        subprocess.check_output(
            command, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
        ).splitlines()[-1]
    )
    return figures["checked"] / figures["cpu_seconds"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--cases", type=int, default=600)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rival = rival_rate(options.python, Path(folder, "nnsmith"), options.seconds)
        own = own_rate(Path(folder, "run"), options.cases)
        bare = own_rate(Path(folder, "bare"), options.cases, "levels=[4]", "coverage=none")
    print(f"Checked models per CPU second: graphcov {own:.2f}, NNSmith {rival:.2f}")
    judge("Ratio at two levels, with no meter", bare / rival, 3)
    return 0 if judge("Ratio", own / rival, 3) else 1


if __name__ == "__main__":
    sys.exit(main())
