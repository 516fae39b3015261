"""A graph or a saved program as plain PyTorch, and assertions that hold it against eager mode."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...graph.model import Model
from ...graph.values import Evaluated
from ..writing.arrays import Arrays, is_uniform, numbers, selecting, selection, tolerances_for
from ..writing.script import Script, expectation, with_support
from ..writing.short import Aim
from ..writing.source import UnsupportedError
from .source import HELPERS, IMPORTS, Program
from .writer.module import TO_TORCH, Module, module_of
from .writer.terms import Term

__all__ = []  # internal

Ask = Callable[[Script], tuple[Any, str]]
ASKING = "{}\n\ndef main():\n    global NOTES\n    NOTES = {}\n"
# The relative ones of `assert_close`. With any, its absolute one is 1e-5.
DEFAULT_TOLERANCES = {"float16": 1e-3, "bfloat16": 1.6e-2, "float32": 1.3e-6, "float64": 1e-7}


@dataclass(frozen=True)
class Bound:
    values: np.ndarray
    tolerance: np.ndarray
    dtype: str


def tensor_term(values: np.ndarray, arrays: Arrays) -> Term:
    if drawn := arrays.drawn(values):
        is_own = values.dtype.type.__module__ == "numpy"
        return Term(f"torch.from_numpy({drawn})") if is_own else TO_TORCH(drawn)
    dtype = f"dtype=torch.{values.dtype.name}"
    if not values.size:
        return Term(f"torch.zeros({values.shape}, {dtype})")
    if is_uniform(values):
        return Term(f"torch.full({values.shape}, {numbers(np.array(values.flat[0]))}, {dtype})")
    is_usual = values.dtype.name in ("float32", "int64", "bool")
    return Term(f"torch.tensor({numbers(values)}{'' if is_usual else f', {dtype}'})")


def module_of_graph(evaluated: Evaluated, *, breaks: bool = False) -> Module:
    arrays, leaves = Arrays(evaluated), evaluated.case.graph.leaves
    tensors = {name: tensor_term(evaluated.values[name], arrays) for name in leaves}
    return module_of(evaluated, tensors, breaks=breaks)


def module_of_saved(model: Model, ask: Ask) -> Module:
    """In ATen's operators, as it was exported."""
    program = Program.of_model(model)
    assert program.content
    script = _asking(program.source, "parts_of_program(saved_program())")
    stored = () if program.content.is_inline else (program.content,)
    if not (parts := ask(replace(script, stored=stored))[0]):
        raise UnsupportedError("the program cannot be shown as source")
    members, inputs = [], {}
    for name, (kind, dtype, shape, values) in parts["parameters"].items():
        array = np.array(values, dtype.removeprefix("torch.")).reshape(shape)
        tensor = tensor_term(array, Arrays())
        if kind == "USER_INPUT":
            inputs[name] = str(tensor)
        elif kind == "PARAMETER" and "float" in dtype:
            members.append(f"self.{name} = nn.Parameter({tensor})")
        else:
            members.append(f"self.register_buffer({name!r}, {tensor})")
    return Module(members, _statements(parts["code"], parts["parameters"].keys() - inputs), inputs)


def _statements(code: str, held: set[str]) -> list[str]:
    """Of FX's `forward`, less those that only free memory."""
    forward = next(x for x in ast.parse(code).body if isinstance(x, ast.FunctionDef))
    for node in ast.walk(forward):
        if isinstance(node, ast.Name) and node.id == "self":
            raise UnsupportedError("the program has subgraphs")
        if isinstance(node, ast.Name) and node.id in held:
            node.id = f"self.{node.id}"
        if isinstance(node, ast.Return) and len(items := getattr(node.value, "elts", ())) == 1:
            node.value = items[0]
    return [line for line in map(ast.unparse, forward.body) if not line.endswith(" = None")]


def _asking(source: str, question: str) -> Script:
    code = ASKING.format(source, question)
    imports = (*IMPORTS, "import functools", "import ml_dtypes", "import numpy as np")
    return Script(body="\n\n\n".join([*with_support(code, imports, HELPERS), code]))


def output_count(module: Module) -> int:
    (ending,) = ast.parse(module.statements[-1]).body
    return len(getattr(getattr(ending, "value", None), "elts", [None]))


def reference_bounds(evaluated: Evaluated) -> dict[str, Bound]:
    pairs = map(expectation, evaluated.outputs)
    return {f"output {at}": Bound(x, bound, x.dtype.name) for at, (x, bound) in enumerate(pairs)}


def measured_bounds(module: Module, ask: Ask, *, backward: bool = False) -> dict[str, Bound]:
    """By the names of `observe`. There are none if eager mode has no backward pass."""
    found = ask(_asking(module.source, f"bounds_of_program(load, {backward})"))[0]
    if not (found or backward):
        raise UnsupportedError("the program has no baseline")
    return {
        name: Bound(np.reshape(values, shape), np.reshape(tolerance, shape), dtype)
        for name, (shape, dtype, values, tolerance) in (found or {}).items()
    }


def closeness(
    pairs: Mapping[str, Sequence[str]], bounds: Mapping[str, Bound], aim: Aim
) -> list[str]:
    """`pairs` has, by name, the expressions for the compiler's tensor and for eager mode's."""
    lines = []
    for name, (actual, expected) in pairs.items():
        bound = bounds[name]
        known = np.isfinite(np.broadcast_to(bound.tolerance, bound.values.shape))
        if name.startswith("gradient"):
            known = known & np.isfinite(bound.values)
        is_about_values = aim.checks_all or aim.difference not in ("dtype", "shape")
        chosen = selecting(selection(known)) if is_about_values else ""
        # Eager mode may be off by as much, in the other direction.
        relative, absolute = tolerances_for(bound.values, 2 * bound.tolerance)
        options = ""
        if bound.dtype in DEFAULT_TOLERANCES:
            relative = max(relative, DEFAULT_TOLERANCES[bound.dtype])
            absolute = max(absolute, 1e-5)
        if relative or absolute:
            options = f", rtol={relative:g}, atol={absolute:g}"
        if "float" in bound.dtype and not np.isfinite(bound.values).all():
            options += ", equal_nan=True"
        lines.append(f"torch.testing.assert_close({actual}{chosen}, {expected}{chosen}{options})")
    return lines
