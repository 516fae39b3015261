"""A case as one standalone script: what the sandbox runs is also the reproducer."""

import sys
import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ...graph.bounded import Bounded
from ...graph.checked import checked_share
from ...graph.contents import Content
from ...graph.model import Graph
from ...graph.values import Evaluated
from .embedding import support_for
from .source import Code, array_source, leaf_source, literal

__all__ = []  # internal

BODY = Template("""\
$imports

$constants


$program

$support


${data}INPUTS = {
$inputs
}
$ending""")
CHECKING = Template("""\
EXPECTED = [
$expected
]
TOLERANCES = [
$tolerances
]


$main""")
COMPARING = Template("""\
${decorator}def main(monitor=Monitor()):
    results = {pipeline: run(pipeline, monitor) for pipeline in PIPELINES}
    monitor.stage("check")
    check(results, EXPECTED, TOLERANCES$source)
""")
ONLY_RUNNING = Template("""

${decorator}def main(monitor=Monitor()):
    for pipeline in PIPELINES:
        run(pipeline, monitor)
""")


@dataclass(frozen=True, kw_only=True)
class Script:
    """`body` defines `main(monitor)`, which raises unless the compiler is right.

    The sandbox calls `main` itself. A reproducer may add `setup`, which comes before the body's
    imports, and change `launch`, the statements that run when the script is started as a program.
    `checked` is the share of output values that `main` holds to a bound which a wrong value misses,
    and `remark` may say why that is low. A script that only knows it when it runs leaves it in a
    list `CHECKED`. It reads the `stored` files from a `models` folder.
    An `excuse` is a flaw of the case for which any failure is not held against the compiler.
    """

    body: str
    setup: str = ""
    launch: str = "main()\n"
    checked: float = 0.0
    remark: str = ""
    excuse: str = ""
    stored: tuple[Content, ...] = ()

    @property
    def source(self) -> str:
        return (
            '"""Compiles and runs one graph, and exits 0 if the results are right."""\n\n'
            f"from __future__ import annotations\n\n{self.setup}{self.body}\n\n"
            f'if __name__ == "__main__":\n{indented([self.launch])}'
        )


@dataclass(frozen=True)
class Part:
    """One of many programs that run in one process. `code` defines `main(monitor)`.

    It may use its `imports`, and the functions and classes in the files `helpers`.
    """

    code: str
    imports: tuple[str, ...] = ()
    helpers: tuple[Path, ...] = ()


def shared_source(parts: Sequence[Part]) -> str:
    """What must run once, before these parts."""
    imports = [line for part in parts for line in part.imports]
    helpers = sorted({path for part in parts for path in part.helpers})
    support = with_support("\n".join(part.code for part in parts), imports, helpers)
    return "\n\n".join(["from __future__ import annotations", *support])


def variables_of(graph: Graph) -> dict[str, Code]:
    """Inputs and constants are renamed, so that no name from a case file stands in a script."""
    return {
        name: Code(f"{'x' if name in graph.inputs else 'c'}{position}")
        for position, name in enumerate(graph.leaves)
    }


def leaf_sources(evaluated: Evaluated, names: Collection[str]) -> dict[str, tuple[Code, Code]]:
    """A variable, and the source of the values, for each of these inputs and constants."""
    graph = evaluated.case.graph
    variables = variables_of(graph)
    return {
        name: (variables[name], leaf_source(leaf, evaluated.values[name]))
        for name, leaf in graph.leaves.items()
        if name in names
    }


def checked_script(
    evaluated: Evaluated,
    program: str,
    pipelines: Sequence[str],
    *,
    imports: Sequence[str] = (),
    constants: Mapping[str, Any] | None = None,
    further_outputs: Sequence[Bounded] = (),
    helpers: Sequence[Path] = (),
    decorator: str = "",
    is_compared: bool = True,
    main: str = "",
) -> Script:
    """A script that holds what each pipeline computes against the reference.

    `program` defines `run(pipeline, monitor)`, which returns the graph's outputs, and then any
    `further_outputs`, as a list of arrays. It finds the inputs in the dictionary `INPUTS`, and each
    of `constants` under its name. The functions and classes that it uses from the files `helpers`
    are copied into the script. `decorator` is an expression that wraps `main`. Unless
    `is_compared`, `run` only has to return. A definition in `main` replaces the usual one; it finds
    the reference in `EXPECTED` and `TOLERANCES`.
    """
    graph = evaluated.case.graph
    references = [*evaluated.outputs, *further_outputs]
    expectations = list(map(expectation, references)) if is_compared else []
    script = framed_script(
        program,
        pipelines,
        inputs=dict(leaf_sources(evaluated, graph.inputs).values()),
        expected=[array_source(values) for values, _ in expectations] if is_compared else None,
        tolerances=[tolerance_source(bound) for _, bound in expectations],
        imports=imports,
        constants=constants or {},
        helpers=helpers,
        decorator=decorator,
        main=main,
    )
    return replace(script, checked=checked_share(references) if is_compared else 0.0)


def framed_script(
    program: str,
    pipelines: Sequence[str],
    *,
    inputs: Mapping[Any, Code],
    expected: Sequence[Code] | None,
    tolerances: Sequence[Code],
    imports: Sequence[str],
    constants: Mapping[str, Any],
    helpers: Sequence[Path],
    source: str = "",
    data: str = "",
    decorator: str = "",
    main: str = "",
) -> Script:
    """Like `checked_script`. With nothing `expected`, the program only has to run.

    `source` says where the expected values are from, if not from the reference. `data` are
    statements that may call the helpers.
    """
    decorator = decorator and f"@{decorator}\n"
    ending = ONLY_RUNNING.substitute(decorator=decorator)
    if expected is not None:
        by = source and f", {literal(source)}"
        ending = CHECKING.substitute(
            expected=indented([f"{each}," for each in expected]),
            tolerances=indented([f"{each}," for each in tolerances]),
            main=main or COMPARING.substitute(source=by, decorator=decorator),
        )
    listed = indented([f"{str(name)!a}: {value}," for name, value in inputs.items()])
    import_block, support = with_support(data + listed + ending + program, imports, helpers)
    assigned = {"PIPELINES": pipelines, **constants}
    body = BODY.substitute(
        imports=import_block,
        constants="\n".join(f"{name} = {literal(value)}" for name, value in assigned.items()),
        program=program,
        support=support,
        data=data,
        inputs=listed,
        ending=ending,
    )
    return Script(body=body)


def with_support(code: str, imports: Sequence[str], helpers: Sequence[Path]) -> tuple[str, str]:
    """The import statements and the definitions that the code needs."""
    needed, support = support_for(code, helpers)
    needed += ["from base64 import b64decode"] * ("b64decode(" in code)
    needed += ["import ml_dtypes  # gives NumPy its bfloat16"] * ("'bfloat16'" in code)
    needed += ["import ml_dtypes  # gives NumPy its float8"] * ("'float8_" in code)
    return _import_block([*needed, *imports]), "\n\n\n".join(support)


def _import_block(lines: Sequence[str]) -> str:
    ordered = sorted(set(lines), key=lambda line: (line.startswith("from"), line))
    standard = [line for line in ordered if line.split()[1] in sys.stdlib_module_names]
    return "\n".join([*standard, "", *(line for line in ordered if line not in standard)])


def expectation(reference: Bounded) -> tuple[np.ndarray, np.ndarray]:
    """The right values in the output's dtype, and how far from each a result may lie."""
    if not reference.is_float:
        return reference.value, np.where(reference.undefined, np.inf, 0.0)
    with np.errstate(all="ignore"):
        values = np.asarray(reference.value.astype(reference.dtype))
        stored = np.where(np.isfinite(values), np.abs(values.astype(float) - reference.value), 0.0)
        return values, np.asarray(reference.margin + stored)


def tolerance_source(tolerance: np.ndarray) -> Code:
    if not tolerance.any():
        return Code("0")
    # Exponents are short to write, and rounding up never makes the check stricter.
    with np.errstate(all="ignore"):
        powers = np.asarray(np.ceil(np.log2(tolerance) * 4) / 4, "float16")
    return Code(f"2 ** {array_source(powers)}.astype(float)")


def indented(lines: Sequence[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")
