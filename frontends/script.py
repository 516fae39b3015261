"""A case as one standalone script: what the sandbox runs is also the reproducer."""

import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import Template
from typing import Any

import numpy as np

from ..graph.bounded import Bounded
from ..graph.gradients import gradients, with_loss
from ..graph.passes import PASSES, name_of
from ..graph.values import Evaluated, evaluate_case
from .dialects import DIALECTS
from .embedding import support_for
from .pass_rules import needs_of, plan_passes
from .source import Calls, Code, UnsupportedError, array_source, leaf_source, literal

SCRIPT = Template('''\
"""Compiles and runs one graph with TVM, and exits 0 if the results are right."""

from __future__ import annotations

$imports

TARGET = $target
PIPELINES = $pipelines
DISABLED_PASSES = $disabled
INSTRUMENTS = []


$program

$support


INPUTS = {
$inputs
}
EXPECTED = [
$expected
]
TOLERANCES = [
$tolerances
]


def main():
    results = {pipeline: run(pipeline) for pipeline in PIPELINES}
    stage("check")
    check(results, EXPECTED, TOLERANCES)


if __name__ == "__main__":
    main()
''')


@dataclass(frozen=True, kw_only=True)
class Compilation:
    """How cases are compiled. Relax's pipelines are `unfused` and `fused`; Relay's `level N`."""

    frontend: str = "relax"
    pipelines: Sequence[str] = ("unfused", "fused")
    target: str | Mapping[str, Any] = "llvm"
    disabled_passes: Sequence[str] = ()
    is_linked: bool = False  # run as a shared library, not through the JIT


@dataclass(frozen=True)
class Script:
    source: str
    needs: frozenset[str]  # such as "function", "function(keyword)" and "transform.Pass"


def emit_script(evaluated: Evaluated, compilation: Compilation) -> Script:
    """Raises `UnsupportedError` if the IR cannot express the case."""
    dialect, derivatives = DIALECTS[compilation.frontend], []
    for name in map(name_of, evaluated.case.passes):
        if not PASSES[name].fits(evaluated.case.graph):
            raise UnsupportedError(f"{name} needs {PASSES[name].needs}")
        if name == "Gradient":
            evaluated = evaluate_case(
                replace(evaluated.case, graph=with_loss(evaluated.case.graph))
            )
            derivatives = gradients(evaluated.case.graph, evaluated.values)
    graph, call = evaluated.case.graph, Calls(dialect.prefix)
    plan = plan_passes(evaluated.case, compilation.frontend, compilation.target)
    call.needs.update(*(needs_of(each, compilation.frontend) for each in evaluated.case.passes))

    # Tensors are renamed, so that no name from a case file stands in the source.
    leaves = {
        name: (
            Code(f"{'x' if name in graph.inputs else 'c'}{position}"),
            leaf_source(leaf, evaluated.values[name]),
        )
        for position, (name, leaf) in enumerate(graph.leaves.items())
    }
    program = Template(dialect.template).substitute(
        statements=_block(dialect.statements(graph, leaves, call)),
        steps=_block([*map(dialect.step.format, plan.steps), "return module"]),
        config=literal(plan.config),
        mode=literal(plan.mode),
        executable="linked(executable)" if compilation.is_linked else "executable",
    )
    references = [*(evaluated.tensors[name] for name in graph.outputs), *derivatives]
    expectations = list(map(expectation, references))
    data = {
        "inputs": _block(["'{}': {},".format(*leaves[name]) for name in graph.inputs]),
        "expected": _block([f"{array_source(values)}," for values, _ in expectations]),
        "tolerances": _block([f"{_tolerance_source(bound)}," for _, bound in expectations]),
    }
    text = "".join(data.values()) + program
    imports, support = support_for(f"{text} check(")
    imports += ["from base64 import b64decode"] * ("b64decode(" in text)
    imports += ["import ml_dtypes  # gives NumPy its bfloat16"] * ("'bfloat16'" in text)
    source = SCRIPT.substitute(
        imports=_import_block([*imports, "import tvm", *dialect.imports]),
        target=literal(plan.target),
        pipelines=literal(compilation.pipelines),
        disabled=literal(compilation.disabled_passes),
        program=program,
        support="\n\n\n".join(support),
        **data,
    )
    return Script(source, frozenset(call.needs))


def _import_block(lines: Sequence[str]) -> str:
    ordered = sorted(set(lines), key=lambda line: (line.startswith("from"), line))
    standard = [line for line in ordered if line.split()[1] in sys.stdlib_module_names]
    return "\n".join([*standard, "", *(line for line in ordered if line not in standard)])


def expectation(reference: Bounded) -> tuple[np.ndarray, np.ndarray]:
    """The right values in the output's dtype, and how far from each a result may lie."""
    if not reference.is_float:
        return reference.value, reference.margin
    with np.errstate(all="ignore"):
        values = np.asarray(reference.value.astype(reference.dtype))
        stored = np.where(np.isfinite(values), np.abs(values.astype(float) - reference.value), 0.0)
        return values, np.asarray(reference.margin + stored)


def _tolerance_source(tolerance: np.ndarray) -> Code:
    if not tolerance.any():
        return Code("0")
    # Exponents are short to write, and rounding up never makes the check stricter.
    with np.errstate(all="ignore"):
        powers = np.asarray(np.ceil(np.log2(tolerance) * 4) / 4, "float16")
    return Code(f"2 ** {array_source(powers)}.astype(float)")


def _block(lines: Sequence[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")
