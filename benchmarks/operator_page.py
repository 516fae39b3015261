"""Writes docs/operators.md from the operator table. It needs `make relay torch`.

python benchmarks/operator_page.py
"""

import inspect
import itertools
import re
import textwrap
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from graphcov.api import Case, Graph, GraphBuilder, Runner, Tvm
from graphcov.generators.sweep import add_sample
from graphcov.graph import operators as table
from graphcov.graph import tensors
from graphcov.graph.operators import OPERATORS, Operator
from graphcov.graph.operators.attributes import REQUIRED, Attribute
from graphcov.graph.operators.entry import MAXIMUM_RANK

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/operators.md"
SAMPLES = 12
USUAL_DTYPES = ("float32", "int32", "int8", "bool")
DTYPE_GROUPS = {
    "all": tensors.DTYPES,
    "numbers": tensors.NUMBERS,
    "floats": tensors.FLOATS,
    "integers": tensors.INTEGERS,
    "signed integers": tensors.SIGNED,
    "float8": tensors.FLOAT8,
}
# Where the type rule and the reference take them as a list.
OPERANDS = {
    "nn.batch_norm": "x, gamma, beta, mean, variance",
    **dict.fromkeys(("nn.layer_norm", "nn.instance_norm", "nn.group_norm"), "x, gamma, beta"),
    "torch.batch_norm_training": "x, gamma, beta",
    "nn.attention": "query, key, value",
    "nn.attention_bias": "query, key, value, bias",
    **dict.fromkeys(("scatter_elements", "scatter_nd"), "x, indices, updates"),
    "index_put": "x, *indices, values",
    **dict.fromkeys(("torch.rnn_tanh", "torch.gru", "torch.lstm"), "x, *weights"),
}
RESULTS = {
    "nn.batch_norm": "the result, mean and variance",
    "nn.dropout": "the result and its mask",
    "split": "each part",
    "topk": "values, indices or both, by `ret_type`",
    "call_tir_inplace": "with `keeps_old`, also the sum",
    **dict.fromkeys(("tuple", "call", "meshgrid"), "one for each operand"),
}
HEAD = """\
# Operators

These are the {count} operators that [the builder](builder.md) and case files take. Names, operand
order and meaning are those of `relax.op` in TVM 0.27, with [some exceptions](formats.md#operators);
`torch.NAME` is PyTorch's function. `python benchmarks/operator_page.py` writes this page from the
operator table.

- **Operator** lists its operands, which are tensors; `*name` is any number of them. Operators that
  differ only in what they compute share a row. A recurrent layer's `*weights` are its initial
  states, and for each direction the weights of the input and of the state, then their biases.
- **First operand** gives its dtypes, and its ranks unless 0 to {rank} all do. `floats` are
  {floats}; `numbers` adds the integers, and `all` also bool. `static` means
  that no operand may have [symbols](builder.md#symbols).
- **Attributes** come with their defaults; one in bold is required. Several numbers are a list, for
  which one number may stand. A `size` is an integer or
  [an expression](formats.md#sizes-from-shapes). A `padding` is one amount, one for each spatial
  axis, or all those before and then all those after. `pad_width` is flat: before and after for
  the first axis, then for the next.
- **Example** shows one valid node: the types of its operands, its attributes, and the types of its
  results. Use `apply_all` if there are several.
- **Frontends** are those that can write it; some refuse certain dtypes or attributes. ONNX Runtime
  takes what `onnx` writes, and `torch.compile` what `torch` does.
"""
COLUMNS = "| Operator | First operand | Attributes | Example | Frontends |\n|---|---|---|---|---|"

# Names the frontends that take an operator, given graphs of it alone.
Frontends = Callable[[Sequence[Graph]], str]


def samples_of(operator: Operator) -> list[Graph]:
    """Operators with one sampler get the same shapes, so that their rows are equal.

    The last few have other dtypes, which may be the only ones that a frontend takes.
    """
    random = np.random.default_rng(zlib.crc32(" ".join(operator.attributes).encode()))
    dtype = next((x for x in USUAL_DTYPES if x in operator.dtypes), operator.dtypes[0])
    graphs = []
    for each in [dtype] * SAMPLES + [x for x in USUAL_DTYPES if x in operator.dtypes]:
        builder = GraphBuilder()
        if add_sample(builder, operator, random, dtypes=[each]):
            graphs.append(builder.build())
    return graphs


def operands_of(operator: Operator) -> str:
    if operator.name in OPERANDS or operator.arity == 1:
        return OPERANDS.get(operator.name, "x")
    for rule in (operator.infer, operator.reference):
        parameters = [*inspect.signature(rule).parameters.values()][1:]
        names = ["*" * (x.kind is x.VAR_POSITIONAL) + x.name for x in parameters]
        if operator.arity is None or not names[-1].startswith("*"):
            return ", ".join(names)
    return ", ".join("abcdefgh"[: operator.arity])


def first_operand(operator: Operator) -> str:
    left, words = list(operator.dtypes), []
    for name, group in DTYPE_GROUPS.items():
        if set(group) <= set(left):
            words.append(name)
            left = [each for each in left if each not in group]
    ranks, parts = list(operator.ranks), [", ".join(words + left)]
    if ranks[-1] == MAXIMUM_RANK and ranks == list(range(ranks[0], MAXIMUM_RANK + 1)):
        parts += [f"rank ≥ {ranks[0]}"] if ranks[0] else []
    else:
        parts.append(f"rank {', '.join(map(str, ranks))}")
    return "; ".join(parts + ["static"] * (not operator.symbolic))


def attribute_text(name: str, attribute: Attribute) -> str:
    kind = attribute.kind.__doc__
    assert kind, f"the kind of {name} needs a docstring"
    for group in (tensors.ALL_DTYPES, *DTYPE_GROUPS.values()):
        title = next((x for x, each in DTYPE_GROUPS.items() if each == group), "all or float8")
        kind = kind.replace(f"one of {' '.join(group)}", f"a dtype ({title})")
    kind = re.sub(r"list of (\d) integer", lambda x: f"{x[1]} integer{'s' * (x[1] != '1')}", kind)
    kind = kind.replace("list of integer", "integers")
    head = f"**`{name}`**" if attribute.default is REQUIRED else f"`{name}={attribute.default!r}`"
    return f"{head}: {textwrap.shorten(kind, 160, placeholder=' …')}"


def example_of(operator: Operator, graphs: Sequence[Graph]) -> str:
    def obscurity(graph: Graph) -> tuple[int, int, int]:
        shape = graph.types[graph.nodes[0].inputs[0]].shape
        shown = len(graph.outputs[:2]) + len(graph.nodes[0].inputs[:2])
        return -shown, abs(len(shape) - 2) + shape.count(1), len(changed(graph))

    def changed(graph: Graph) -> list[str]:
        given = graph.nodes[0].attributes.items()
        pairs = ((name, value, operator.attributes[name]) for name, value in given)
        return [
            f"{name}={list(value) if isinstance(value, tuple) else value!r}"
            for name, value, each in pairs
            if each.default is REQUIRED or value != each.kind(each.default)
        ]

    graph = min(graphs[:SAMPLES], key=obscurity)
    operands, results = (
        [str(graph.types[name]) for name in names]
        for names in (graph.nodes[0].inputs, graph.outputs)
    )
    note = f": {RESULTS[operator.name]}" if operator.name in RESULTS else ""
    return f"`{', '.join(operands + changed(graph))}` → `{', '.join(results)}`{note}"


def rows_of(operators: Sequence[Operator], frontends_of: Frontends) -> Iterator[str]:
    rows: dict[tuple[str, ...], list[str]] = {}
    for operator in operators:
        graphs = samples_of(operator)
        attributes = "<br>".join(itertools.starmap(attribute_text, operator.attributes.items()))
        cells = (
            first_operand(operator),
            attributes,
            example_of(operator, graphs),
            frontends_of(graphs),
        )
        rows.setdefault(cells, []).append(f"`{operator.name}({operands_of(operator)})`")
    return (f"| {' | '.join([', '.join(names), *cells])} |" for cells, names in rows.items())


def families() -> dict[str, list[Operator]]:
    """By the module that defines them."""
    found = {}
    for name, module in vars(table).items():
        if inspect.ismodule(module) and hasattr(module, "OPERATORS"):
            title = {"pytorch": "PyTorch"}.get(name, name.replace("_", " ").capitalize())
            found[title] = [OPERATORS[each.name] for each in module.OPERATORS]
    return dict(sorted(found.items()))


def write_page(frontends_of: Frontends) -> str:
    floats = ", ".join(tensors.FLOATS)
    parts = [HEAD.format(count=len(OPERATORS), rank=MAXIMUM_RANK, floats=floats)]
    for title, operators in families().items():
        parts.append("\n".join([f"## {title}\n", COLUMNS, *rows_of(operators, frontends_of), ""]))
    return "\n".join(parts)


def ask_writers(relay_python: str) -> Frontends:
    """No runner is started: each only says whether it could write a script."""
    runners = {
        name: Runner(Tvm(python=relay_python if name == "relay" else None, frontend=name))
        for name in ("relax", "relay", "onnx", "torch")
    }
    return lambda graphs: " ".join(
        name for name, runner in runners.items() if any(runner.supports(Case(x)) for x in graphs)
    )


if __name__ == "__main__":
    PAGE.write_text(write_page(ask_writers(str(ROOT / ".venv-relay/bin/python"))), encoding="utf-8")
