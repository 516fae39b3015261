"""What the host can tell of a `.pt2` file. It reads only the JSON in it, which holds no code."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...graph.contents import Content
from ...graph.errors import InputError
from ...graph.model import Model

__all__ = []  # internal

FRONTEND, SUFFIX, PROGRAM = "torch", ".pt2", "program.pt2"
# Since PyTorch 2.8, and before it.
GRAPH_FILE = re.compile(r"(.*/)?(models/model|serialized_exported_program)\.json")
INSTALLING = 'make torch, or pip install ".[torch]", in graphcov\'s folder'
OTHER_DEVICE = re.compile(rb'"device": ?\{"type": ?"(?!cpu)(\w+)"')
FIX = "save it from the CPU with torch.export.save(torch.export.export(model, inputs), path)"


@dataclass(frozen=True)
class Call:
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


def read_program(path: Path) -> Model:
    try:
        return as_model(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(
            f"{path} is no exported program that can be run ({error}); {FIX}"
        ) from None


def as_model(data: bytes) -> Model:
    """Raises `ValueError` unless it holds an exported program."""
    operators = tuple(each.operator for each in calls_in(data))
    return Model(FRONTEND, {PROGRAM: Content.of(data)}, operators)


def calls_in(data: bytes) -> list[Call]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            name = next(filter(GRAPH_FILE.fullmatch, archive.namelist()), None)
            if name is None:
                raise ValueError("its archive holds no graph")
            text = archive.read(name)
        if device := OTHER_DEVICE.search(text):
            raise ValueError(f"it needs the device {device[1].decode()}, and cases run on the CPU")
        nodes = json.loads(text)["graph_module"]["graph"]["nodes"]
        return [
            Call(
                re.sub(r"^torch\.ops\.(aten\.)?|\.default$", "", node["target"]),
                *(tuple(_tensor_names(node[side])) for side in ("inputs", "outputs")),
            )
            for node in nodes
        ]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"it is no whole zip archive: {error}") from None
    except (LookupError, TypeError):
        raise ValueError("its graph has an unknown form") from None


def _tensor_names(data: Any) -> Iterator[str]:
    if isinstance(data, dict) and list(data) == ["name"]:
        yield str(data["name"])
    elif isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _tensor_names(each)
