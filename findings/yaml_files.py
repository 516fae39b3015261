"""Reads users' YAML files, with errors that name the file and the line."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from ..graph.errors import InputError, describe_unknown
from ..graph.text_files import read_text


def read_yaml(path: Path) -> Any:
    """Lists, dictionaries and strings, so that version 0.20 is not 0.2; `None` if empty."""
    root = parse_yaml(read_text(path), path)
    with yaml_errors(path):
        return root and yaml.BaseLoader("").construct_document(root)


def parse_yaml(text: str, path: Path) -> yaml.Node | None:
    """The nodes of a file in which no key is repeated."""
    lines = text.splitlines()
    # YAML forbids tabs as indentation, but editors insert them.
    indents = [len(line) - len(line.lstrip(" \t")) for line in lines]
    text = "\n".join(
        line[:indent].replace("\t", "  ") + line[indent:].rstrip()
        for line, indent in zip(lines, indents, strict=True)
    )
    with yaml_errors(path):
        return yaml.compose(text, _UniqueKeyLoader)


class _UniqueKeyLoader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value!r} appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


@contextlib.contextmanager
def yaml_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        is_half = str(error.problem).startswith("but ")  # of a sentence that `context` begins
        problem = f"{error.context} {error.problem}" if is_half else error.problem
        raise InputError(f"{path}{line}: {problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML: {str(error).splitlines()[0]}") from None


def check_entry(entry: Any, place: str, required: str, optional: Collection[str]) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InputError(f"{place} needs keys and values, such as `{required}: …`")
    for key in entry:
        if key != required and key not in optional:
            raise InputError(f"{place}: {describe_unknown('key', key, [required, *optional])}")
    if not entry.get(required):
        raise InputError(f"{place} needs a value for `{required}`")
    return entry
