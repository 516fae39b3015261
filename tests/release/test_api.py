"""Programs written against a release keep working. Each .txt here lists what one release had."""

import importlib
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
from snapshot import members_of, parameters_of

from graphcov.compatibility.moved import MOVED

HERE = Path(__file__).parent
CASES = HERE.parent / "cases"
RELEASED = defaultdict(list)
for snapshot in sorted(HERE.glob("*.txt")):
    for line in snapshot.read_text().splitlines():
        module, _, entry = line.partition(":")
        RELEASED[module] += filter(None, [entry])


def break_between(old, new):
    """Why a call that fitted the parameters `old` may not fit `new`, or `None`."""

    def split(words):
        named = [word for word in words if not word.startswith("*")]
        stars = [at for at, word in enumerate(words) if word.startswith("*")]
        return [word.rstrip("=") for word in words[: min(stars, default=len(words))]], named

    (old_places, old_names), (new_places, new_names) = split(old), split(new)
    if new_places[: len(old_places)] != old_places:
        return "its positional parameters have changed"
    lost = [word for word in old_names if not {word, f"{word}="} & set(new_names)]
    lost += [word for word in old if word.startswith("*") and word != "*" and word not in new]
    if lost:
        return f"it has lost {lost}"
    required = [word for word in new_names if not word.endswith("=") and word not in old_names]
    return f"it now needs {required}" if required else None


@pytest.mark.parametrize(
    ("new", "is_break"),
    [
        ("a, b=, c=, *, d, e=", False),
        ("a=, b=, d=", False),
        ("a, b, *, d", True),
        ("a, c=, b=, *, d", True),
        ("x, b=, *, d", True),
        ("a, *, b=, d", True),
        ("a, b=", True),
        ("a, b=, *, d, e", True),
    ],
)
def test_a_break_is_told_from_an_addition(new, is_break):
    assert bool(break_between(["a", "b=", "*", "d"], new.split(", "))) == is_break


@pytest.mark.filterwarnings("ignore:Install pygraphviz")
def test_every_released_name_is_there_and_takes_its_arguments():
    assert sum(map(len, RELEASED.values())) > 1000
    breaks = []
    for path, entries in RELEASED.items():
        module = importlib.import_module(path)
        for entry in entries:
            name, member, old = re.fullmatch(r"(\w+)\.?(\w*)(?:\((.*)\))?", entry).groups()
            value = getattr(module, name)
            if member and member not in members_of(value):
                breaks.append(f"{path}:{entry} is gone")
            elif old is not None:
                new = parameters_of(getattr(value, member) if member else value)
                if reason := break_between(old.split(", ") if old else [], new):
                    breaks.append(f"{path}:{entry}: {reason}")
    assert not breaks


def test_the_table_holds_only_released_paths_that_lead_somewhere():
    for old in MOVED:
        path, _, name = f"graphcov.{old}".partition(":")
        assert path in RELEASED, old
        assert not name or hasattr(importlib.import_module(path), name)


@pytest.mark.parametrize(
    "statement",
    [
        "from graphcov.experiments import assembly; assembly.find_tvm",
        "from graphcov.experiments.campaign import Campaign, Execution",
        "from graphcov.findings.signature import normalise",
        "import graphcov.frontends.embedded",
        "from graphcov.generators.protocol import Setting",
        "from graphcov.runner.pool import *; Pool, PoolClosedError",
    ],
)
def test_an_old_path_works_as_the_first_import(statement):
    subprocess.run([sys.executable, "-c", statement], check=True)


def test_a_program_of_the_first_release_runs(tmp_path):
    from graphcov.experiments import assembly
    from graphcov.experiments.settings import compose_config
    from graphcov.findings.reproducer import reproducer
    from graphcov.findings.signature import normalise, symptom_of
    from graphcov.findings.triage import Triage
    from graphcov.frontends.script import emit_script
    from graphcov.graph.case_file import read_case
    from graphcov.graph.values import evaluate_case
    from graphcov.runner.interpreter import Interpreter
    from graphcov.runner.probe import probe, was_probed

    config, case = (
        compose_config(["coverage=none"]),
        read_case(CASES / "slice_reversed_bounds.json"),
    )
    tvm = assembly.find_tvm(config)
    assert tvm == probe(Interpreter.find()) and was_probed(tvm.interpreter)
    meter = assembly.open_meter(config, tvm, tmp_path, print)
    with assembly.create_runner(config, tvm=tvm, meter=meter, workers=1) as runner:
        outcome = runner.run(case)
        assert symptom_of(outcome).message == normalise(outcome.message)
        triage = Triage(runner, tmp_path, reduce_seconds=0)
        triage.submit(0, case, outcome)
        triage.wait()
        assert [each["id"][:5] for each in triage.summaries()] == ["error"]
        assert "FoldConstant" in runner.available_passes()

        runner.compilation = replace(runner.compilation, pipelines=["fused"])
        script = emit_script(evaluate_case(case), runner.compilation)
        assert (script.source, "strided_slice" in script.needs) == (runner.script(case), True)
        limited = reproducer(script.source, "timeout", runner.pool.sandbox)
        assert (limited.count("dump_traceback_later"), limited.count("__main__")) == (1, 1)

        # Its scripts count on globals that the sandbox gives them.
        old = next(HERE.parent.glob("formats/1/measured/findings/*/repro.py")).read_text()
        outcome = runner.pool.run(old)
        assert (outcome.verdict, outcome.stage) == ("mismatch", "check")
