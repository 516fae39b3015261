"""The evaluators that run in the sandbox, since a model may hang or crash them."""

from __future__ import annotations

import json
import tempfile
import warnings
from typing import Any, Callable

import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

from .files import packed, write_model
from .sessions import run_session, session_options

__all__ = []  # internal


def by_reference(path: str, inputs: dict[str, Any]) -> Any:
    warnings.simplefilter("ignore")
    return ReferenceEvaluator(onnx.load(path)).run(None, inputs)


def by_runtime(path: str, inputs: dict[str, Any]) -> list[Any]:
    session = onnxruntime.InferenceSession(path, session_options("ORT_DISABLE_ALL"))
    return run_session(session, inputs)


def opinion(evaluate: Callable[..., Any], files: dict[str, bytes], inputs: Any) -> dict[str, Any]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            outputs = packed(evaluate(write_model(files, folder), inputs))
    except Exception as error:
        return {"failure": f"{type(error).__name__}: {error}"[:300]}
    # The sandbox's report has room for two of this size.
    is_small = len(json.dumps(outputs)) < 1.3e8
    return {"outputs": outputs} if is_small else {"failure": "its outputs are over 90 MB"}
