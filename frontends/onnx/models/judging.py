"""Decides what a model's results are held against."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from ....graph.errors import InvalidGraphError, require
from ....graph.model import Model
from ...writing.aside import Aside
from ..embedded.files import flattened
from ..loading import nodes_in
from .layout import Specimen, Value, open_model, own_files
from .panel import EVALUATORS, RUNTIME, Opinion, ask, differences, tolerances_for
from .source import Program
from .tolerance import precision_of, usual_tolerance

__all__ = []  # internal

# Tried in turn for a model without inputs: a range for floats, and one for integers.
RANGES = (((-2, 2), (1, 6)), ((0.1, 0.9), (0, 2)), ((0.1, 0.9), (1, 2)), ((0.1, 0.9), (0, 1)))
RANDOM = ("Bernoulli", "Multinomial", "RandomNormal", "RandomUniform")


def program_of_model(model: Model, seed: int, aside: Aside, compiler: str) -> Program:
    """`compiler` names the one under test, which is no independent evaluator.

    Raises `InvalidGraphError` unless the model can be trusted to be valid on its inputs.
    """
    specimen, files = open_model(model), own_files(model)
    if specimen.outputs.keys() >= set(specimen.output_names):
        program = Program(specimen, files, *stored_expectations(specimen), "the stored outputs")
    else:
        specimen, opinions = _consult(specimen, model, seed, aside)
        program = _by_agreement(Program(specimen, files), opinions, model, compiler)
        program = _with_stored(program, opinions)
    if is_random(specimen) and program.expected is not None:
        unchecked = [np.array(np.inf)] * len(program.expected)
        return replace(program, tolerances=unchecked, remark="unchecked: the model is random")
    return program


def stored_expectations(specimen: Specimen) -> tuple[list[np.ndarray], list[np.ndarray]]:
    precision, expected, tolerances = precision_of(specimen.proto), [], []
    for name in specimen.output_names:
        for tensor in flattened(specimen.outputs[name]):
            given = specimen.tolerances.get(name)
            expected.append(tensor)
            tolerances.append(usual_tolerance(tensor, precision) if given is None else given)
    return expected, tolerances


def _with_stored(program: Program, opinions: Mapping[str, Opinion]) -> Program:
    """For a data set that has only some of the outputs."""
    specimen = program.specimen
    if not specimen.outputs or program.expected is None:
        return program
    names, outputs = specimen.output_names, next(iter(_working(opinions).values())).outputs
    owners = [name for name, value in zip(names, outputs, strict=True) for _ in flattened(value)]
    expected, tolerances = list(program.expected), list(program.tolerances)
    for position, name in enumerate(owners):
        if isinstance(value := specimen.outputs.get(name), np.ndarray):
            expected[position] = value
            tolerances[position] = usual_tolerance(value, precision_of(specimen.proto))
    return replace(program, expected=expected, tolerances=tolerances, is_own_baseline=False)


def _working(opinions: Mapping[str, Opinion]) -> dict[str, Opinion]:
    return {name: opinion for name, opinion in opinions.items() if not opinion.failure}


def _failures(opinions: Mapping[str, Opinion]) -> str:
    return "; ".join(f"{name}: {each.failure}" for name, each in opinions.items() if each.failure)


def _consult(
    specimen: Specimen, model: Model, seed: int, aside: Aside
) -> tuple[Specimen, dict[str, Opinion]]:
    """If the model came without inputs, it gets the first that suit it best."""
    files = own_files(model)
    if specimen.inputs or not specimen.needed_inputs:
        return specimen, ask(EVALUATORS, specimen, files, aside)
    attempts = []
    for inputs in _drawn_inputs(specimen, model.unknown_size, seed):
        drawn = replace(specimen, inputs=inputs)
        opinions = ask(EVALUATORS, drawn, files, aside)
        working = list(_working(opinions).values())
        floats = [x for each in working[:1] for x in each.tensors if "float" in x.dtype.name]
        score = min(len(working), 2), all(np.isfinite(x).all() for x in floats)
        attempts.append((score, drawn, opinions))
        if score == (2, True):
            break
    (count, _), drawn, opinions = max(attempts, key=lambda attempt: attempt[0])
    # Integers may be indices or sizes, and then a failure would be the fault of their values.
    # onnx.reference alone lets too much through.
    has_integers = any("int" in x.dtype.name for x in flattened(list(drawn.inputs.values())))
    require(
        count > 1 or not opinions[RUNTIME].failure or not has_integers,
        f"random inputs do not suit the model; store some in test_data_set_0 "
        f"({_failures(opinions)})",
    )
    return drawn, opinions


def _drawn_inputs(specimen: Specimen, unknown_size: int, seed: int) -> Iterator[dict[str, Value]]:
    def draw(declared: onnx.ValueInfoProto, ranges: tuple[tuple[float, float], ...]) -> np.ndarray:
        tensor = declared.type.tensor_type
        require(
            tensor.HasField("shape"),
            f"input {declared.name!r} is no tensor of known rank; store one in test_data_set_0",
        )
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [
            axis.dim_value if axis.HasField("dim_value") and axis.dim_value >= 0 else unknown_size
            for axis in tensor.shape.dim
        ]
        random = np.random.default_rng([seed, zlib.crc32(declared.name.encode())])
        if "float" in dtype.name:
            return np.asarray(random.uniform(*ranges[0], shape)).astype(dtype)
        low, high = (0, 2) if dtype.kind == "b" else map(int, ranges[1])
        whole = np.asarray(random.integers(low, high, shape))
        return (whole.astype(str) if dtype.kind == "O" else whole).astype(dtype)

    for ranges in RANGES:
        yield {each.name: draw(each, ranges) for each in specimen.needed_inputs}


def _by_agreement(
    program: Program, opinions: Mapping[str, Opinion], model: Model, compiler: str
) -> Program:
    working = _working(opinions)
    own = working.get(compiler)
    if model.is_generated and len(working) < 2 and own is None:
        raise InvalidGraphError(f"too few evaluators take the model ({_failures(opinions)})")
    others = {name: opinion for name, opinion in working.items() if name != compiler}
    # Unoptimised, the compiler under test can confirm another evaluator, but not outvote it.
    voters = others if len(others) > 1 else working
    if len(voters) < 2:
        remark = f"unchecked: no two evaluators can run the model ({_failures(opinions)})"
        return _without_agreement(program, own, remark)
    (first, opinion), *rest = voters.items()
    tolerances = tolerances_for(opinion, program.specimen)
    disputes = [
        (position, kind, f"unchecked: {name} disagrees with {first} on output {position}: {text}")
        for name, other in rest
        for position, (kind, text) in differences(other, opinion.tensors, tolerances).items()
    ]
    remark = disputes[0][2] if disputes else ""
    if any(kind in ("dtype", "shape") for _, kind, _ in disputes):
        require(not model.is_generated or own is not None, remark.removeprefix("unchecked: "))
        return _without_agreement(program, own, remark)
    if len({position for position, _, _ in disputes}) == len(tolerances) and own and disputes:
        return _without_agreement(program, own, remark)
    for position, _, _ in disputes:
        tolerances[position] = np.array(np.inf)
    return replace(
        program,
        expected=opinion.tensors,
        tolerances=tolerances,
        source=" and ".join(voters),
        remark=remark,
    )


def _without_agreement(program: Program, own: Opinion | None, remark: str) -> Program:
    """A compiler that optimisation makes differ from itself is wrong, whichever result is right."""
    if own is None:
        return replace(program, remark=remark)
    tolerances = tolerances_for(own, program.specimen)
    return replace(
        program,
        expected=own.tensors,
        tolerances=tolerances,
        source="its results without optimisation",
        remark=remark,
        is_own_baseline=True,
    )


def is_random(specimen: Specimen) -> bool:
    graph = specimen.proto.graph
    flags = {each.name: each for each in graph.initializer if each.data_type == each.BOOL}
    stored = {name: onnx.numpy_helper.to_array(each) for name, each in flags.items()}
    known: dict[str, Any] = {**stored, **specimen.inputs}
    functions = (node for function in specimen.proto.functions for node in function.node)
    for node in nodes_in([*graph.node, *functions]):
        training = node.input[2] if node.op_type == "Dropout" and len(node.input) > 2 else ""
        if node.op_type.startswith(RANDOM) or (training and np.any(known.get(training, True))):
            return True
    return False
