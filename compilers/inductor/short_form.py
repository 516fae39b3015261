"""Short scripts for `torch.compile`: a plain function, held against eager mode."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ...frontends.torch import short
from ...frontends.torch.source import HELPERS, IMPORTS
from ...frontends.torch.writer.module import Module
from ...frontends.writing.short import Aim, Short, block, repeated
from ...frontends.writing.source import literal
from ...graph.model import Case
from ...graph.passes import name_of
from ...graph.values import Evaluated
from ..short_form import Request, ShortForm
from .script import OTHER_SETTINGS, SETTINGS

if TYPE_CHECKING:
    from .compiler import Inductor

__all__ = []  # internal

# As in `observe`. Equal weights would make the gradient of a softmax vanish.
BACKWARD = (
    "ends = [x for x in outputs if x.requires_grad]",
    "torch.manual_seed(0)",
    "torch.autograd.backward(ends, [torch.randint(4, 13, x.shape).to(x.dtype) / 8 for x in ends])",
)


class InductorShortForm(ShortForm):
    uses_unittest = True

    def __init__(self, compiler: "Inductor") -> None:
        self._compiler = compiler

    def drafts(self, request: Request) -> Iterator[Short]:
        case, aim, evaluated = request.case, request.aim, None
        if case.model:
            module = short.module_of_saved(case.model, request.ask)
        else:
            evaluated = request.aside.evaluate(case)
            module = short.module_of_graph(evaluated, breaks="Compile.graph_breaks" in case.passes)
        paragraphs, pipelines = (
            [_definition(module)],
            aim.pipelines(self._compiler.pipelines_of(case)),
        )
        for backward in (False, True):
            own = [name for name in pipelines if ("backward" in name) == backward]
            bounds = _bounds(request, module, evaluated, backward) if own else {}
            is_idle = backward and not any(name.startswith("gradient") for name in bounds)
            if own and not (is_idle and aim.verdict == "ok"):
                paragraphs += _comparison(module, _wanted(bounds, aim), own, request)
        imports = (*IMPORTS, *["import torch._inductor.config"] * bool(_settings(case)))
        yield Short(paragraphs, imports).with_helpers(HELPERS)

    def own_words(self, message: str) -> str:
        if "CppCompileError" not in message[:100]:
            return message
        found = re.search(r"\berror: (.*)", message.partition("\n")[2])
        is_raw = "C++ compile error" in message[:100]
        return found[1] if found and is_raw else message.partition("CppCompileError: ")[2]


def _definition(module: Module) -> str:
    if module.members:
        return module.definition
    return block(f"def model({', '.join(module.inputs)})", module.statements)


def _bounds(
    request: Request, module: Module, evaluated: Evaluated | None, backward: bool
) -> dict[str, short.Bound]:
    aim = request.aim
    if not aim.checks:
        return {}
    reference = short.reference_bounds(evaluated) if evaluated else {}
    if reference and aim.wrong_output is not None and not aim.checks_all:
        return reference
    return short.measured_bounds(module, request.ask, backward=backward) | reference


def _wanted(bounds: Mapping[str, short.Bound], aim: Aim) -> dict[str, short.Bound]:
    """The one that is wrong, if the module has one of that name."""
    found = re.match(r"\w+, (.*?), against", aim.message)
    if found and found[1] in bounds:
        return {found[1]: bounds[found[1]]}
    return dict(bounds)


def _settings(case: Case) -> list[str]:
    """As contexts, which leave later tests in the process as they were."""
    names = [name_of(each) for each in case.passes]
    keys = {k: x for name in names for k, x in SETTINGS.get(name.split(".")[-1], {}).items()}
    contexts = [f"torch._inductor.config.patch({literal(keys)})"] if keys else []
    for statement in (each for name in names for each in OTHER_SETTINGS.get(name, ())):
        config, _, assignment = statement.partition(".config.")
        contexts.append(f"{config}.config.patch({assignment.replace(' = ', '=')})")
    return contexts


def _comparison(
    module: Module, bounds: Mapping[str, short.Bound], pipelines: Sequence[str], request: Request
) -> list[str]:
    """Each side gets new tensors, since a program may change them."""
    backward = "backward" in pipelines[0]
    seen = [_expression(name, module) for name in bounds]
    lines = ["model = Model().eval()"] * bool(module.members)
    lines += [f"{name} = {tensor}" for name, tensor in module.inputs.items()]
    if backward:
        lines += _leaves(module)
    call = f"wrap(model)({', '.join(module.inputs)})"
    call = f"[{call}]" if short.output_count(module) == 1 else call
    if backward:
        lines += [f"outputs = {call}", *BACKWARD]
    else:
        lines.append(block("with torch.no_grad()", [f"outputs = {call}"]))
    lines += [f"return {', '.join(seen)}"] * bool(seen)
    run = "run_backward" if backward else "run"
    compiling = f"{run}(lambda model: torch.compile(model, dynamic=$dynamic))"
    steps = [f"actual = {compiling}" if seen else compiling]
    places = [f"[{at}]" for at in range(len(seen))] if seen[1:] else [""] * len(seen)
    pairs = {x: (f"actual{at}", f"expected{at}") for x, at in zip(bounds, places, strict=True)}
    steps += short.closeness(pairs, bounds, request.aim)
    steps = ["torch.compiler.reset()"] * request.aim.checks_all + steps
    ending = repeated("dynamic", [str("dynamic" in name) for name in pipelines], steps)
    for context in _settings(request.case):
        ending = block(f"with {context}", [ending])
    eager = f"expected = {run}(lambda model: model)\n" * bool(seen)
    return [block(f"def {run}(wrap)", lines), eager + ending]


def _leaves(module: Module) -> list[str]:
    """Autograd lets no program overwrite a leaf, and a copy keeps the input's strides."""
    names = ", ".join(module.inputs) + "," * (len(module.inputs) == 1)
    return [
        f"leaves = [x.clone().requires_grad_(x.is_floating_point()) for x in ({names})]",
        block(f"for x, leaf in zip(({names}), leaves)", ["x.copy_(leaf)"]),
    ] * bool(names)


def _expression(name: str, module: Module) -> str:
    role, place = name.rsplit(" ", 1)
    if role == "input":
        return list(module.inputs)[int(place)]
    return {
        "output": "outputs[{}]",
        "buffer": "model.{}",
        "gradient of input": "leaves[{}].grad",
        "gradient of": "model.{}.grad",
    }[role].format(place)
