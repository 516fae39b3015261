"""The node tests that the onnx package makes, kept in the cache since that takes seconds."""

import json
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from ....coverage.cache import cached_entry, digest
from ....frontends.onnx.models.layout import Specimen, as_model, open_model
from ....graph.case_json import case_from_json, case_to_json
from ....graph.errors import InvalidGraphError
from ....graph.model import Case
from .sketch import attributes_of, set_attribute

__all__ = []  # internal

INDEX = "tests.json"
# The stored outputs come from one library's decoders or random numbers; others may differ.
UNSPECIFIC = ("ImageDecoder", "Bernoulli")
USUAL_TOLERANCE = 1e-3


class NodeTests:
    """`names` lists the tests of each subject: an operator, or its definition by others."""

    def __init__(self, index: dict[str, dict[str, Any]]) -> None:
        self._cases = {name: case for tests in index.values() for name, case in tests.items()}
        self.names = {subject: list(tests) for subject, tests in index.items()}
        self._attributes: dict[str, list[tuple[str, Any]]] = {}

    def specimen(self, name: str) -> Specimen:
        model = case_from_json(self._cases[name]).model
        assert model
        return open_model(model)

    def attributes(self, op: str) -> list[tuple[str, Any]]:
        """Each that a test of the operator sets, with its value."""
        if op not in self._attributes:
            nodes = (self.specimen(name).proto.graph.node[0] for name in self.names.get(op, ()))
            pairs = (pair for node in nodes for pair in attributes_of(node).items())
            self._attributes[op] = list({repr(pair): pair for pair in pairs}.values())
        return self._attributes[op]


@cache
def node_tests() -> NodeTests:
    key = digest(onnx.__version__, np.__version__, Path(__file__).read_bytes())
    return NodeTests(json.loads((cached_entry(f"node-tests-{key}", _fill) / INDEX).read_bytes()))


def _fill(folder: Path) -> None:
    state = np.random.get_state()  # noqa: NPY002 - the tests seed NumPy's global generator
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        tests: list[Any] = collect_testcases(None)  # pyright: ignore[reportArgumentType]
    np.random.set_state(state)  # noqa: NPY002
    operators = {test.name: test.model.graph.node[-1].op_type for test in tests}
    index: dict[str, dict[str, Any]] = {}
    for test in sorted(tests, key=lambda test: test.name):
        plain, expanded, _ = test.name.partition("_expanded")
        op = operators.get(plain, operators[test.name])
        try:
            model = as_model(_specimen(test))
            open_model(model)
        except (InvalidGraphError, TypeError, ValueError):
            continue  # its values do not fit its own declarations
        if op not in UNSPECIFIC and all(each.is_inline for each in model.files.values()):
            subject = f"{op} expanded" if expanded else op
            index.setdefault(subject, {})[test.name] = case_to_json(Case.of_model(model))
    (folder / INDEX).write_text(json.dumps(index), encoding="utf-8")


def _specimen(test: Any) -> Specimen:
    graph = test.model.graph
    for node in graph.node:
        if node.op_type == "StringNormalizer":  # whose default locale a machine may lack
            set_attribute(node, "locale", "C")
    inputs, outputs = (
        {each.name: _value(x) for each, x in zip(declared, values, strict=False)}
        for declared, values in zip((graph.input, graph.output), test.data_sets[0], strict=True)
    )
    tolerances = {
        name: np.asarray(test.atol + test.rtol * np.abs(value.astype(float)))
        for name, value in outputs.items()
        if test.rtol > USUAL_TOLERANCE and isinstance(value, np.ndarray)
    }
    return Specimen(test.model, inputs, outputs, tolerances)


def _value(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return list(map(_value, value))
    return None if value is None else np.asarray(value)
