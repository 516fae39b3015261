"""Lists the public functions, classes and methods of a checkout, with their parameters.

At a release, run this with that release installed:

    python tests/support/snapshot.py > tests/release/COMMIT.txt

A module with `__all__` offers only what that lists.
"""

import dataclasses
import functools
import importlib
import inspect
from pathlib import Path

import graphcov.conf

ROOT = Path(graphcov.conf.__file__).parents[1]
NOT_INSTALLED = ("benchmarks", "tests", "build", "out")


def module_names():
    for path in sorted(ROOT.glob("[a-z]*/**/*.py")):
        parts = path.relative_to(ROOT).with_suffix("").parts
        if parts[0] not in NOT_INSTALLED:
            yield ".".join(("graphcov", *parts)).removesuffix(".__init__")


def parameters_of(function):
    """As in a definition, with `=` after each that has a default."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # an exception that keeps Python's own constructor
        return []
    prefixes = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    words = []
    for each in parameters:
        if each.kind == each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        words.append(
            prefixes.get(each.kind, "") + each.name + "=" * (each.default is not each.empty)
        )
    return words


def members_of(kind):
    """Each public name with its function, or with `None` if it is a field or a property."""
    members = {}
    if dataclasses.is_dataclass(kind):
        members = dict.fromkeys(field.name for field in dataclasses.fields(kind))
    for name in dir(kind):
        value = getattr(kind, name, None)
        if isinstance(value, property | functools.cached_property):
            members[name] = None
        elif inspect.isroutine(value) and str(inspect.getmodule(value)).count("graphcov."):
            members[name] = value
    return {name: value for name, value in members.items() if not name.startswith("_")}


def lines_of(module):
    def line(name, function):
        parameters = f"({', '.join(parameters_of(function))})" if function else ""
        return f"{module.__name__}:{name}{parameters}"

    own = [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__ and not name.startswith("_")
    ]
    yield module.__name__
    for name in getattr(module, "__all__", own):
        value = getattr(module, name)
        if inspect.isclass(value) or inspect.isroutine(value):
            yield line(name, value)
        if inspect.isclass(value):
            yield from (line(f"{name}.{key}", each) for key, each in members_of(value).items())


if __name__ == "__main__":
    for each in module_names():
        print(*lines_of(importlib.import_module(each)), sep="\n")
