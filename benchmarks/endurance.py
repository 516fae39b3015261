"""Kills a long guided campaign three times, and checks that it loses nothing. Linux only.

    python benchmarks/endurance.py [--minutes 60] [--out out/endurance] [KEY=VALUE ...]

Prints the resident memory of the campaign's own process over time. Exits 1 if anything is lost.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from graphcov.experiments.configuration.overrides import parse_with_overrides
from graphcov.experiments.store.journal import Journal
from graphcov.experiments.store.run_folder import read_state

KILLS = (0.15, 0.3, 0.45)  # shares of the time; early, so that the last process lives long
SAMPLE_SECONDS = 10


def watch(process: subprocess.Popen, seconds: float) -> None:
    samples, deadline = [], time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        status = Path(f"/proc/{process.pid}/status").read_text()
        samples += [int(size) // 1024 for size in re.findall(r"VmRSS:\s*(\d+)", status)]
        time.sleep(SAMPLE_SECONDS)
    fifths = [f"{np.median(part):.0f}" for part in np.array_split(samples, 5) if len(part)]
    print(f"MB in each fifth of {len(samples) * SAMPLE_SECONDS / 60:.0f} minutes:", *fifths)


def holdings(run: Path) -> tuple[bytes, set[tuple[str, int]]]:
    """The whole lines of cases, and which finding each failure was given to."""
    lines = (run / "cases.jsonl").read_bytes()
    summaries = {path.parent.name: path.read_text() for path in run.glob("*/*/finding.json")}
    blamed = {(name, at) for name, text in summaries.items() for at in json.loads(text)["indices"]}
    return lines[: lines.rfind(b"\n") + 1], blamed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--out", type=Path, default=Path("out/endurance"))
    options, overrides = parse_with_overrides(parser, sys.argv[1:])
    run, graphcov, earlier = options.out, Path(sys.executable).with_name("graphcov"), []
    command = ["run", "generator=guided", "limit=100000000", f"minutes={options.minutes}"]
    command += ["step=500", f"out={run}", *overrides]
    for share in np.diff([0, *KILLS, np.inf]):
        process = subprocess.Popen([graphcov, *command], stdout=sys.stderr)
        watch(process, share * options.minutes * 60)
        process.kill()
        process.wait()
        earlier.append(holdings(run))
        command = ["resume", run]
    state, (lines, blamed) = read_state(run), earlier.pop()
    units = np.concatenate([new for _, new in Journal(run).points()])
    indices = [entry.index for entry, _ in Journal(run).entries()]
    counted = sorted(index for _, index in blamed)
    certain = {index for index, line in enumerate(lines.splitlines()) if _must_count(line)}
    checks = {
        "finished after three resumes": (state["status"], state["resumes"]) == ("finished", 3),
        "kept its cases": all(lines.startswith(before) for before, _ in earlier),
        "kept its findings": all(before <= blamed for _, before in earlier),
        "has each case once": indices == list(range(state["cases"])),
        "has each unit once": len(set(units.tolist())) == len(units) == state["covered"],
        "has each failure in one finding": len(set(counted)) == len(counted)
        and certain <= set(counted),
    }
    print("{cases:,} cases, {vertices:,} vertices, {covered:,} {unit}".format(**state))
    print(*(f"{name}: {'yes' if holds else 'NO'}" for name, holds in checks.items()), sep="\n")
    return int(not all(checks.values()))


def _must_count(line: bytes) -> bool:
    """A timeout or memory verdict that a rerun does not confirm is no finding."""
    return json.loads(line)["verdict"] in ("error", "mismatch", "crash")


if __name__ == "__main__":
    sys.exit(main())
