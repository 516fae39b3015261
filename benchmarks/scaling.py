"""CPU time and peak memory of a run, and of one with ten times the vertices. Linux only.

python benchmarks/scaling.py [--limit 2000] [KEY=VALUE ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile

from targets import ROOT

from graphcov.experiments.configuration.overrides import parse_with_overrides


def cost_of(limit: int, overrides: list[str]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, ROOT / "run.py", f"limit={limit}", f"out={out}", *overrides]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("the run failed")
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"{limit:,} vertices: {seconds:.0f} CPU s, {megabytes:.0f} MB at most")
    return seconds, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=2000)
    options, overrides = parse_with_overrides(parser, sys.argv[1:])
    small, large = (cost_of(options.limit * factor, overrides) for factor in (1, 10))
    print(f"{large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.2f} times the memory")
    return int(large[0] > 10 * small[0])


if __name__ == "__main__":
    sys.exit(main())
