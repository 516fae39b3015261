"""Decides what a model's results are held against."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ....graph.errors import InvalidGraphError, require
from ....graph.model import Model
from ...writing.aside import Aside
from ..embedded.files import flattened
from .chance import random_tensors
from .inputs import drawn_inputs, has_open_axes
from .layout import Specimen, open_model, own_files
from .panel import EVALUATORS, RUNTIME, Opinion, ask, differences, tolerances_for
from .source import Program
from .tolerance import usual_tolerances
from .validity import false_declaration

__all__ = []  # internal

UNCHECKED = np.array(np.inf)


def program_of_model(model: Model, seed: int, aside: Aside, compiler: str) -> Program:
    """`compiler` names the one under test, which is no independent evaluator.

    Raises `InvalidGraphError` unless the model can be trusted to be valid on its inputs.
    """
    specimen, files = open_model(model), own_files(model)
    if specimen.outputs.keys() >= set(specimen.output_names):
        expected, tolerances = stored_expectations(specimen)
        program = Program(specimen, files, expected, tolerances, "the stored outputs")
        owners = specimen.owners([specimen.outputs[name] for name in specimen.output_names])
    else:
        specimen, opinions = _consult(specimen, model, seed, aside)
        program = _by_agreement(Program(specimen, files), opinions, model, compiler)
        working = [specimen.owners(each.outputs) for each in _working(opinions).values()]
        fitting = [
            x for x in working if program.expected is None or len(x) == len(program.expected)
        ]
        owners = next(iter(fitting), specimen.output_names)
        # Only an evaluator can tell how many tensors a sequence holds.
        if fitting or all(x.type.HasField("tensor_type") for x in specimen.proto.graph.output):
            program = _with_stored(program, owners)
    excuse = false_declaration(specimen.proto, specimen.inputs)
    return replace(_without_chance(program, owners), excuse=excuse)


def stored_expectations(specimen: Specimen) -> tuple[list[np.ndarray], list[np.ndarray]]:
    outputs = [specimen.outputs[name] for name in specimen.output_names]
    owners, expected = specimen.owners(outputs), flattened(outputs)
    usual = usual_tolerances(specimen.proto, owners, expected)
    return expected, list(map(specimen.tolerances.get, owners, usual))


def _with_stored(program: Program, owners: list[str]) -> Program:
    """For a data set that has only some of the outputs."""
    specimen = program.specimen
    stored = {
        position: value
        for position, name in enumerate(owners)
        if isinstance(value := specimen.outputs.get(name), np.ndarray)
    }
    if not stored:
        return program
    expected = list(program.expected or [None] * len(owners))
    tolerances = list(program.tolerances or [UNCHECKED] * len(owners))
    for position, value in stored.items():
        expected[position] = value
        (tolerances[position],) = usual_tolerances(specimen.proto, [owners[position]], [value])
    return replace(
        program,
        expected=expected,
        tolerances=tolerances,
        source=" or ".join(filter(None, ["the stored outputs", program.source])),
        own_baseline=program.own_baseline.difference(stored),
    )


def _without_chance(program: Program, owners: list[str]) -> Program:
    values, shapes = random_tensors(program.specimen)
    if program.expected is None or values.isdisjoint(owners):
        return program
    rows = list(zip(owners, program.expected, program.tolerances, strict=True))
    return replace(
        program,
        expected=[None if name in shapes else tensor for name, tensor, _ in rows],
        tolerances=[UNCHECKED if name in values else tolerance for name, _, tolerance in rows],
        remark="unchecked: what the model draws at random",
    )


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
    for inputs in drawn_inputs(specimen, model.unknown_size, seed):
        drawn = replace(specimen, inputs=inputs)
        # Larger inputs cost more, and can only help if the smaller ones were at fault.
        is_larger = attempts and _shapes(drawn) != _shapes(attempts[-1][1])
        if is_larger and not all(_stopped_running(opinions) for _, _, opinions in attempts):
            break
        opinions = ask(EVALUATORS, drawn, files, aside)
        working = list(_working(opinions).values())
        floats = [x for each in working[:1] for x in each.tensors if "float" in x.dtype.name]
        count = min(len(working), 1 if _stopped_running(opinions) else 2)
        score = count, not _stopped_running(opinions), all(np.isfinite(x).all() for x in floats)
        attempts.append((score, drawn, opinions))
        if score == (2, True, True):
            break
    _, drawn, opinions = max(attempts, key=lambda attempt: attempt[0])
    # Integers may be indices or sizes, and open axes may have to fit a window. A failure would then
    # be the fault of what was drawn. onnx.reference alone lets too much through.
    has_integers = any("int" in x.dtype.name for x in flattened(list(drawn.inputs.values())))
    is_doubtful = has_integers or (has_open_axes(specimen) and _stopped_running(opinions))
    require(
        len(_working(opinions)) > 1 or not opinions[RUNTIME].failure or not is_doubtful,
        f"random inputs do not suit the model; store some in test_data_set_0 "
        f"({_failures(opinions)})",
    )
    return drawn, opinions


def _shapes(specimen: Specimen) -> list[tuple[int, ...]]:
    return [each.shape for each in flattened(list(specimen.inputs.values()))]


def _stopped_running(opinions: Mapping[str, Opinion]) -> bool:
    """Whether ONNX Runtime took the model, and then failed on these inputs."""
    return "while running" in opinions[RUNTIME].failure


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
    random, _ = random_tensors(program.specimen)
    owners = program.specimen.owners(opinion.outputs)
    settled = [None if x in random else y for x, y in zip(owners, opinion.tensors, strict=True)]
    disputes = [
        (position, kind, f"unchecked: {name} disagrees with {first} on output {position}: {text}")
        for name, other in rest
        for position, (kind, text) in differences(other, settled, tolerances).items()
    ]
    remark = disputes[0][2] if disputes else ""
    if any(kind in ("dtype", "shape") for _, kind, _ in disputes):
        require(not model.is_generated or own is not None, remark.removeprefix("unchecked: "))
        return _without_agreement(program, own, remark)
    if len({position for position, _, _ in disputes}) == len(tolerances) and own and disputes:
        return _without_agreement(program, own, remark)
    for position, _, _ in disputes:
        tolerances[position] = UNCHECKED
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
        own_baseline=frozenset(range(len(tolerances))),
    )
