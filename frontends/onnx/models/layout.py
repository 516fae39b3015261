"""A model's files, in ONNX's test-data layout, as the `Model` of a case and back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper, numpy_helper

from ....graph.contents import Content
from ....graph.errors import InputError, InvalidGraphError, require
from ....graph.model import Model, is_file_name
from ..data_sets import data_set_folders, owns_data_sets, paired
from ..embedded.files import flattened
from ..loading import tensors_in
from .validity import check_model

__all__ = []  # internal

FRONTEND, MODEL, DATA_SET = "onnx", "model.onnx", "test_data_set_0"

# A tensor, a sequence of values, or an optional value that is absent.
Value = np.ndarray | list[Any] | None


@dataclass(frozen=True)
class Specimen:
    """A model with the values that are known, by name. `proto` has its external data loaded.

    `tolerances` are those of a model that graphcov wrote or reduced.
    """

    proto: onnx.ModelProto
    inputs: Mapping[str, Value] = field(default_factory=dict)
    outputs: Mapping[str, Value] = field(default_factory=dict)
    tolerances: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def needed_inputs(self) -> list[onnx.ValueInfoProto]:
        graph = self.proto.graph
        defaults = {each.name for each in graph.initializer}
        defaults |= {each.values.name for each in graph.sparse_initializer}
        return [each for each in graph.input if each.name not in defaults]

    @property
    def output_names(self) -> list[str]:
        return [each.name for each in self.proto.graph.output]

    def owners(self, outputs: Sequence[Value]) -> list[str]:
        """For each tensor in these values of the outputs, the name of its output."""
        pairs = zip(self.output_names, outputs, strict=True)
        return [name for name, value in pairs for _ in flattened(value)]


def read_models(path: Path, *, unknown_size: int) -> list[Model]:
    """One for each data set of a file or a test folder. Raises `InputError` for a malformed one."""
    path = path / MODEL if path.is_dir() else path
    try:
        data = path.read_bytes()
        proto = _parse(onnx.ModelProto(), data, "it")
        files = {MODEL: Content.of(data), **_external_files(proto, path.parent)}
        bare = Model(FRONTEND, files, operators_of(proto), unknown_size=unknown_size)
        check_model(open_model(bare).proto)
        models = []
        for folder in data_set_folders(path.parent) if owns_data_sets(path) else ():
            values = {
                f"{DATA_SET}/{each.name}": Content.of(each.read_bytes())
                for each in sorted(folder.glob("*.pb"))
                if not each.name.startswith(".")
            }
            models.append(replace(bare, files=files | values))
            open_model(models[-1])
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    except InvalidGraphError as error:
        raise InputError(f"{path} is no valid ONNX model: {error}") from None
    return models or [bare]


def _external_files(proto: onnx.ModelProto, folder: Path) -> dict[str, Content]:
    files = {}
    for tensor in filter(external_data_helper.uses_external_data, tensors_in(proto)):
        name = _location(tensor)
        require(is_file_name(name), f"it takes data from {name!r}, outside its own folder")
        if name not in files:
            files[name] = Content.of((folder / name).read_bytes())
    return files


def _location(tensor: onnx.TensorProto) -> str:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    return str(PurePosixPath(entries.get("location", "")))


def operators_of(proto: onnx.ModelProto) -> tuple[str, ...]:
    """A constant is no vertex."""
    return tuple(node.op_type for node in proto.graph.node if node.op_type != "Constant")


def own_files(model: Model) -> dict[str, Content]:
    """Those that a compiler gets."""
    return {name: x for name, x in model.files.items() if not name.startswith(f"{DATA_SET}/")}


def open_model(model: Model) -> Specimen:
    """Raises `InvalidGraphError` if a file is unreadable, or a value does not fit the model."""
    require(MODEL in model.files, f"it has no {MODEL}")
    files = {name: content.read() for name, content in model.files.items()}
    specimen = Specimen(_parse(onnx.ModelProto(), files[MODEL], "it"))
    for tensor in filter(external_data_helper.uses_external_data, tensors_in(specimen.proto)):
        _load_external(tensor, files)
    graph = specimen.proto.graph
    inputs = _read_values(files, "input", specimen.needed_inputs, graph.input)
    outputs = _read_values(files, "output", graph.output, graph.output)
    for declared in specimen.needed_inputs if inputs or outputs else ():
        require(declared.name in inputs, f"no input_N.pb is for the input {declared.name!r}")
    for kind, declared, values in ("input", graph.input, inputs), ("output", graph.output, outputs):
        for each in declared:
            _check_fit(kind, each, values.get(each.name))
    tolerances = _read_values(files, "tolerance", graph.output, graph.output)
    for name, tolerance in tolerances.items():
        shapes = (), np.shape(outputs[name]) if isinstance(outputs.get(name), np.ndarray) else ()
        require(
            tolerance.dtype.kind == "f" and tolerance.shape in shapes,
            f"the tolerance of {name!r} must be a float, or floats of the stored output's shape",
        )
    return replace(specimen, inputs=inputs, outputs=outputs, tolerances=tolerances)


def _load_external(tensor: onnx.TensorProto, files: Mapping[str, bytes]) -> None:
    name = _location(tensor)
    require(name in files, f"its external data {name!r} are missing")
    try:
        place = external_data_helper.ExternalDataInfo(tensor)
    except ValueError as error:
        raise InvalidGraphError(f"the external data of {tensor.name!r}: {error}") from None
    start = place.offset or 0
    tensor.raw_data = files[name][start : start + place.length if place.length else None]
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")


def _check_fit(kind: str, declared: onnx.ValueInfoProto, value: Value) -> None:
    if not isinstance(value, np.ndarray) or not declared.type.HasField("tensor_type"):
        return
    tensor, real = declared.type.tensor_type, onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    # Exporters often declare an output's shape wrongly, and runtimes overlook that.
    axes = tensor.shape.dim if kind == "input" and tensor.HasField("shape") else None
    fits = axes is None or (
        len(axes) == value.ndim
        and all(
            a.dim_value <= 0 or a.dim_value == n for a, n in zip(axes, value.shape, strict=True)
        )
    )
    require(
        fits and tensor.elem_type == real,
        f"the stored {kind} {declared.name!r} is {value.dtype}{list(value.shape)}, "
        f"but it is declared as {onnx.helper.printable_type(declared.type)}",
    )


def _read_values(
    files: Mapping[str, bytes],
    kind: str,
    numbered: Sequence[onnx.ValueInfoProto],
    named: Sequence[onnx.ValueInfoProto],
) -> dict[str, Any]:
    found = _read_files(files, kind, numbered)
    return paired(found, kind, [each.name for each in numbered], [each.name for each in named])


def _read_files(
    files: Mapping[str, bytes],
    kind: str,
    numbered: Sequence[onnx.ValueInfoProto],
) -> dict[int, tuple[str, Any]]:
    found = {}
    for name, data in files.items():
        number = name.removeprefix(f"{DATA_SET}/{kind}_").removesuffix(".pb")
        if name.startswith(DATA_SET) and number.isdecimal():
            # A file does not say what it holds, so the model has to.
            is_declared = kind != "tolerance" and int(number) < len(numbered)
            form = numbered[int(number)].type.WhichOneof("value") if is_declared else None
            found[int(number)] = _decode(data, form, name)
    return found


def _decode(data: bytes, form: str | None, name: str) -> tuple[str, Value]:
    message, convert = {
        "sequence_type": (onnx.SequenceProto(), numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto(), numpy_helper.to_optional),
    }.get(form or "", (onnx.TensorProto(), numpy_helper.to_array))
    _parse(message, data, name)
    require(not getattr(message, "external_data", None), f"{name} keeps its data in another file")
    try:
        return message.name, convert(message)
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidGraphError(f"{name} holds no value: {error}") from None


def _parse(message: Any, data: bytes, name: str) -> Any:
    try:
        message.ParseFromString(data)
    except DecodeError:
        is_pointer = data.startswith(b"version https://git-lfs")
        cause = "a Git LFS pointer" if is_pointer else "cut short, or not in ONNX's binary format"
        raise InvalidGraphError(f"{name} is {cause}") from None
    return message


def as_model(specimen: Specimen, *, is_generated: bool = False) -> Model:
    files = {MODEL: specimen.proto.SerializeToString(), **dict(_data_files(specimen))}
    contents = {name: Content.of(data) for name, data in files.items()}
    return Model(FRONTEND, contents, operators_of(specimen.proto), is_generated=is_generated)


def _data_files(specimen: Specimen) -> Iterator[tuple[str, bytes]]:
    needed, graph = specimen.needed_inputs, specimen.proto.graph
    inputs = [*needed, *(each for each in graph.input if each not in needed)]
    for kind, declared, values in (
        ("input", inputs, specimen.inputs),
        ("output", graph.output, specimen.outputs),
        ("tolerance", graph.output, specimen.tolerances),
    ):
        for number, each in enumerate(declared):
            if each.name not in values:
                continue
            value, form = values[each.name], each.type.WhichOneof("value")
            encode: Any = {
                "sequence_type": numpy_helper.from_list,
                "optional_type": numpy_helper.from_optional,
            }.get("" if kind == "tolerance" else form or "", numpy_helper.from_array)
            yield f"{DATA_SET}/{kind}_{number}.pb", encode(value, each.name).SerializeToString()
