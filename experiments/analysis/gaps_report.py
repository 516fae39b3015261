"""The report's section on what no trial reached, and on what each label alone did."""

from pathlib import Path

import jinja2

from ...graph.text_files import read_text
from .gaps import find_gaps
from .gaps_own import own_coverage
from .gaps_runs import find_layout, read_covered
from .gaps_views import views_of_gaps, views_of_own
from .results import Results

__all__ = []  # internal

ROWS = 12


def gaps_section(results: Results) -> str:
    """Escaped HTML. Empty for runs without a meter, and for bare curves."""
    trials, labels = results.trials, {}
    for label, trial, path, is_complete in trials[["label", "trial", "path", "complete"]].values:
        if is_complete and results.states.get(trial, {}).get("total"):
            labels.setdefault(label, {})[path] = results.states[trial]
    runs = {path: state for each in labels.values() for path, state in each.items()}
    if len({state["total"] for state in runs.values()}) != 1:
        return ""
    layout = find_layout(runs)
    if not layout and not all((path / "components.csv").is_file() for path in runs):
        return ""
    found, own = find_gaps(runs, read_covered(runs, layout)), []
    covered = {label: read_covered(each, layout, results.limit) for label, each in labels.items()}
    for label in covered if len(covered) > 1 else ():
        alone = own_coverage(covered[label], [x for name, x in covered.items() if name != label])
        if alone.exact and alone.alone:
            own.append((alone.alone, label, list(views_of_own(alone, label))))
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return templates.from_string(read_text(Path(__file__).with_name("gaps.html"))).render(
        results=results,
        notes=found.notes,
        views=list(views_of_gaps(found)),
        own=sorted(own, key=lambda each: -each[0]),
        most=ROWS,
    )
