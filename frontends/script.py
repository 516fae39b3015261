"""A case as one standalone script: what the sandbox runs is also the reproducer."""

import ast
import functools
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from types import ModuleType
from typing import Any

import numpy as np

from ..graph import draws
from ..graph.bounded import Bounded
from ..graph.passes import OPTIONAL_PASSES
from ..graph.values import Evaluated
from . import check
from .dialects import DIALECTS
from .source import Calls, Code, UnsupportedError, array_source, leaf_source, literal, node_lines

SCRIPT = Template('''\
"""Compiles and runs one graph with TVM, and exits 0 if the results are right."""

from __future__ import annotations

$imports

TARGET = $target
PIPELINES = $pipelines
PASSES = $passes
DISABLED_PASSES = $disabled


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


@dataclass(frozen=True)
class Script:
    source: str
    needs: frozenset[str]  # "function", "function(keyword)" and "transform.Pass"


def emit_script(evaluated: Evaluated, compilation: Compilation) -> Script:
    """Raises `UnsupportedError` if the IR cannot express the case."""
    case, dialect = evaluated.case, DIALECTS[compilation.frontend]
    graph, call = case.graph, Calls(dialect.prefix)
    for name in case.passes:
        if name not in OPTIONAL_PASSES[compilation.frontend]:
            raise UnsupportedError(f"{compilation.frontend.title()} has no pass {name}")
        call.needs.add(f"transform.{name}")

    # Tensors are renamed, so that no name from a case file stands in the source.
    names: dict[str, Code] = {}
    leaves, inputs = [], []
    for position, (name, leaf) in enumerate(graph.leaves.items()):
        is_input = name in graph.inputs
        names[name] = variable = Code(f"{'x' if is_input else 'c'}{position}")
        values = leaf_source(leaf, evaluated.values[name])
        expression = (dialect.variable if is_input else dialect.constant).format(
            name=repr(str(variable)),
            shape=literal(leaf.type.shape),
            dtype=literal(leaf.type.dtype),
            values=values,
        )
        leaves.append(f"{variable} = {expression}")
        if is_input:
            inputs.append(f"'{variable}': {values},")
    nodes = node_lines(graph, names, dialect.rules, call, dialect.bind)
    program = Template(dialect.template).substitute(
        leaves=_block(leaves),
        nodes=_block(nodes, dialect.depth),
        parameters=literal([names[name] for name in graph.inputs]),
        outputs=literal([names[name] for name in graph.outputs]),
    )

    expectations = [expectation(evaluated.tensors[name]) for name in graph.outputs]
    data = {
        "inputs": _block(inputs),
        "expected": _block([f"{array_source(values)}," for values, _ in expectations]),
        "tolerances": _block([f"{_tolerance_source(bound)}," for _, bound in expectations]),
    }
    text = program + "".join(data.values())
    imports, support = zip(*map(_embedded, [check, draws][: 1 + ("draw(" in text)]), strict=True)
    standard = {line for lines in imports for line in lines} - {"import numpy as np"}
    standard |= {"from base64 import b64decode"} if "b64decode(" in text else set()
    source = SCRIPT.substitute(
        imports="\n".join(
            [*sorted(standard), "", "import numpy as np", "import tvm", dialect.imports]
        ),
        target=literal(compilation.target),
        pipelines=literal(compilation.pipelines),
        passes=literal(case.passes),
        disabled=literal(compilation.disabled_passes),
        program=program,
        support="\n\n\n".join(support),
        **data,
    )
    return Script(source, frozenset(call.needs))


def expectation(reference: Bounded) -> tuple[np.ndarray, np.ndarray]:
    """The right values in the output's dtype, and how far from each a result may lie."""
    if not reference.is_float:
        return reference.value, reference.margin
    with np.errstate(all="ignore"):
        values = np.asarray(reference.value.astype(reference.dtype))
        stored = np.where(np.isfinite(values), np.abs(values - reference.value), 0.0)
        return values, np.asarray(reference.margin + stored)


def _tolerance_source(tolerance: np.ndarray) -> Code:
    if not tolerance.any():
        return Code("0")
    # Exponents are short to write, and rounding up never makes the check stricter.
    with np.errstate(all="ignore"):
        powers = np.asarray(np.ceil(np.log2(tolerance) * 4) / 4, "float16")
    return Code(f"2 ** {array_source(powers)}.astype(float)")


def _block(lines: Sequence[str], depth: int = 1) -> str:
    return textwrap.indent("\n".join(lines), "    " * depth)


@functools.cache
def _embedded(module: ModuleType) -> tuple[list[str], str]:
    """A file's imports, and the code below them."""
    source = Path(str(module.__file__)).read_text(encoding="utf-8")
    imports = [
        node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    code = "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()
    return [ast.unparse(node) for node in imports[1:]], code
