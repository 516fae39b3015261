"""What the benchmarks share."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def judge(name: str, figure: float, least: float, form: str = ",.2f") -> bool:
    is_met = figure >= least
    print(f"{name}: {figure:{form}} (target {least:{form}}){'' if is_met else '  MISSED'}")
    return is_met
