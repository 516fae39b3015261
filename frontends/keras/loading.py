"""Reads saved Keras models as data."""

import json
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...graph.errors import InputError
from .runtime import import_keras

MODEL_SUFFIXES = (".keras", ".h5", ".hdf5")

# What Keras's safe mode stops differs by version and format, so these never reach it.
_CODE_CARRIERS = frozenset(
    {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
)


def load_model(path: str | Path) -> Any:
    """Raises `InputError` for a file that is missing, damaged or carries code."""
    path = Path(path)
    if path.suffix not in MODEL_SUFFIXES:
        raise InputError(f"{path} is no Keras model file; give a .keras or .h5 file")
    if not path.is_file():
        raise InputError(f"the Keras model {path} does not exist; check the path")
    try:
        carriers = _CODE_CARRIERS.intersection(_class_names(_read_architecture(path)))
        if not carriers:
            with warnings.catch_warnings(action="ignore"):
                return import_keras().saving.load_model(
                    path.absolute(), compile=False, safe_mode=True
                )
    except InputError:
        raise
    except Exception as error:  # Keras, h5py and zipfile raise all kinds on a damaged file.
        raise InputError(
            f"cannot read the Keras model {path}: {_first_sentence(error)}; "
            "save it with Keras 3's model.save(), from built-in layers only"
        ) from error
    raise InputError(
        f"the Keras model {path} carries code ({', '.join(sorted(carriers))}), which graphcov "
        "never runs; replace that with built-in layers"
    )


def _read_architecture(path: Path) -> object:
    if path.suffix == ".keras":
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read("config.json"))
    import h5py

    with h5py.File(path, "r") as file:
        text = file.attrs.get("model_config")
    if not isinstance(text, str | bytes):
        raise ValueError("it holds no architecture, at most weights")
    return json.loads(text)


def _class_names(config: object) -> Iterator[str]:
    if isinstance(config, dict):
        if isinstance(name := config.get("class_name"), str):
            yield name.rpartition(".")[2]
        config = list(config.values())
    if isinstance(config, list):
        for item in config:
            yield from _class_names(item)


def _first_sentence(error: BaseException) -> str:
    """Keras wraps the cause in further errors, each of which quotes the whole model."""
    while isinstance(error, TypeError) and isinstance(error.__context__, TypeError | ValueError):
        error = error.__context__
    text = str(error).strip() or type(error).__name__
    return text.splitlines()[0].split(". ")[0][:200]
