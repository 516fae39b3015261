"""An exception in a user's own generator or compiler is shown with its traceback."""

import pytest

PLUGINS = """
from pathlib import Path

from graphcov.api import Build, Case, Compiler, Graph, InvalidGraphError
from mine import Chains


class DiscardsFirst:
    attempts = 0

    def next_case(self, random):
        self.attempts += 1
        if self.attempts < 3:
            raise InvalidGraphError("too plain")
        return {}["weights"]


class NamesForNodes:
    def next_case(self, random):
        return Case(Graph({}, ("tanh",), ("y",)))


class InConstructor(Chains):
    def __init__(self):
        1 / 0


class InObserve(Chains):
    def observe(self, feedback):
        open("absent.log")


class InNotes(Chains):
    def notes(self):
        1 / 0


class InScript(Compiler):
    name = "Mine"

    def probe(self):
        return Build(version="1", package=str(Path(__file__).parent))

    def write_script(self, evaluated, pipeline=""):
        1 / 0
"""


@pytest.fixture
def run(graphcov):
    (graphcov.folder / "plugins.py").write_text(PLUGINS)
    (graphcov.folder / "on_import.py").write_text("1 / 0")

    def run(target, *overrides, status=0, tracebacks=1):
        given = "generator=custom", f"generator._target_={target}", "protocol=none", "cases=4"
        return graphcov("run", *given, "out=run", *overrides, status=status, tracebacks=tracebacks)[
            1
        ]

    return run


def test_only_the_first_is_shown_and_a_discard_does_not_hide_it(graphcov, run):
    errors = run("plugins.DiscardsFirst", tracebacks=2)
    assert "case 2 is invalid: the generator plugins.DiscardsFirst raised:" in errors
    assert 'plugins.py", line 15, in next_case' in errors and "KeyError: 'weights'" in errors
    assert graphcov.state("run")["verdicts"] == {"invalid": 4}


def test_a_case_that_breaks_later_is_explained(run):
    assert "AttributeError: 'str'" in run("plugins.NamesForNodes")


@pytest.mark.parametrize(
    ("target", "place"),
    [
        ("plugins.InConstructor", "in __init__"),
        ("plugins.InObserve", "in observe"),
        ("on_import.Any", 'on_import.py", line 1'),
    ],
)
def test_one_outside_an_attempt_ends_the_run(run, target, place):
    assert place in run(target, status=2).partition("error: ")[2]


def test_failing_notes_do_not_lose_the_run(graphcov, run):
    assert "in notes" in run("plugins.InNotes")
    assert graphcov.state("run")["status"] == "finished"


def test_a_compilers_exception_ends_the_run(run):
    compiler = "compiler=custom", "compiler._target_=plugins.InScript", "coverage=none"
    errors = run("mine.Chains", *compiler, "protocol=stock", status=2)
    assert "error: the compiler plugins.InScript raised:" in errors and "in write_script" in errors
