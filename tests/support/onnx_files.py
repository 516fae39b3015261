"""ONNX models for tests, from their text syntax."""

from pathlib import Path

import numpy as np
import onnx

from graphcov.frontends.onnx.models.layout import read_models
from graphcov.graph.model import Case

MODELS = Path(__file__).parents[1] / "models"


def parse(text, opset=18):
    imports = f'["" : {opset}, "com.microsoft" : 1, "mine" : 1]'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> {text}")


def save(folder, model, inputs=(), outputs=(), number=0, **options):
    """In ONNX's test-data layout."""
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(parse(model) if isinstance(model, str) else model, folder / "model.onnx", **options)
    for kind, values in (("input", inputs), ("output", outputs)):
        for position, value in enumerate(values):
            path = folder / f"test_data_set_{number}/{kind}_{position}.pb"
            path.parent.mkdir(exist_ok=True)
            is_list = isinstance(value, list)
            encode = onnx.numpy_helper.from_list if is_list else onnx.numpy_helper.from_array
            path.write_bytes(encode(value).SerializeToString())
    return folder


def case_in(folder, *passes):
    return Case.of_model(read_models(folder, unknown_size=2)[0], passes=passes)


def floats(*values):
    return np.array(values, "float32")
