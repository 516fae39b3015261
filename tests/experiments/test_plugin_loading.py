"""A class that cannot be loaded or made gets a message with its own cause and fix."""

import re
import sys

import pytest

from graphcov.api import InputError, compose_config
from graphcov.experiments.configuration.assembly import create_generator

MODULES = {
    "cells": "class Cell:\n def __init__(self, steps): ...\n def next_case(self, random): ...",
    "needs_absent": "\nimport absent_module",
    "bad_syntax": "def (",
}
CUSTOM = "generator=custom generator._target_="


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    for name, source in MODULES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("cells", None)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("generator=custom", "has no value; name your class"),
        ("generator=cells.Cell", "write generator=custom generator._target_=cells.Cell"),
        ("generator._target_=cells.Cell", "a key of generator=muffin, so write generator=custom"),
        (f"{CUSTOM}absent_module.Cell", "add its folder to PYTHONPATH"),
        (f"{CUSTOM}cells.CELL", "cells.py has no 'CELL'; choose from: cells.Cell"),
        (f"{CUSTOM}cells.py:Cell", "choose from: cells.Cell"),
        (f"{CUSTOM}./cells.py", "Name it as in package.Class"),
        (f"{CUSTOM}needs_absent.Cell", "needs_absent.py, line 2 needs a module that is missing"),
        (f"{CUSTOM}bad_syntax.Cell", 'bad_syntax.py", line 1'),
        (f"{CUSTOM}cells.Cell", "'steps'; add it as +generator.KEY=VALUE"),
        (f"{CUSTOM}cells.Cell +generator.step=2", "generator.step; omit it, or choose from: steps"),
    ],
)
def test_the_message_names_the_fix(overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        create_generator(compose_config(overrides.split()))
