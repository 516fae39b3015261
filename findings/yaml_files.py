"""Reads users' YAML files, with errors that name the file and the line."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from ..graph.errors import InputError, describe_unknown
from ..graph.text_files import read_text


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, so that version 0.20 is not 0.2, and refuses repeated keys."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value!r} appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    """Lists, dictionaries and strings, or `None` for an empty file."""
    lines = read_text(path).splitlines()
    # YAML forbids tabs as indentation, but editors insert them.
    indents = [len(line) - len(line.lstrip(" \t")) for line in lines]
    text = "\n".join(
        line[:indent].replace("\t", "  ") + line[indent:].rstrip()
        for line, indent in zip(lines, indents, strict=True)
    )
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}") from None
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
