"""Holds the PyTorch routes against their targets. Exits 1 if one is missed.

    python benchmarks/pytorch.py IMPORTER_RUN GUIDED_RUN NNSMITH_RUN

The first is a run with frontend=torch, and the others are runs with compiler=inductor.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd
from targets import judge


def lines_by_cpu_time(run: Path) -> pd.Series:
    progress = pd.read_csv(run / "progress.csv")
    return progress.set_index("cpu_seconds")["covered"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runs", nargs=3, type=Path, metavar="RUN")
    importer, *rivals = parser.parse_args().runs
    files = pd.read_csv(importer / "python_files.csv")
    files = files[files["file"].str.contains("/frontend/torch/")]
    curves = list(map(lines_by_cpu_time, rivals))
    shared = min(curve.index[-1] for curve in curves)
    ours, theirs = (curve.loc[:shared].iloc[-1] for curve in curves)
    print(f"at {shared:.0f} CPU s: {ours:,} lines against {theirs:,}")
    share = files["covered"].sum() / files["total"].sum()
    met = [
        judge("lines of the importer", share, 0.75, ".1%"),
        judge("against NNSmith", ours / theirs, 1.3),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
