"""Short scripts for TVM, in the manner of its own tests."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...frontends.writing.short import Aim, Short, block, repeated
from ...frontends.writing.source import UnsupportedError, literal
from ...graph.gradients import differentiated
from ...graph.passes import EXPORT, IMPORT, PASSES, name_of
from ..short_form import Request, ShortForm
from .passes import Plan
from .script import HELPERS
from .short_passes import Steps
from .short_sources import (
    IMPORTS,
    Source,
    onnx_sources,
    relax_sources,
    relay_source,
    torch_sources,
)

if TYPE_CHECKING:
    from .compiler import Tvm

__all__ = []  # internal

RELAY_IMPORTS = (
    *("import tvm", "from tvm import autotvm", "from tvm import relay"),
    "from tvm.contrib import graph_executor",
)
RELAY_RUN = (
    "executor = graph_executor.GraphModule(library['default'](tvm.cpu()))",
    "executor.run(**{f'x{at}': x for at, x in enumerate(inputs)})",
)
SOURCE_CHECKS = {
    "llvm": ["assemble(executable)"],
    "nvrtc": [
        "use_cuda_wheels()",
        "architecture = max(target.attrs['arch'], 'sm_75', key=lambda name: (len(name), name))",
        "for kernels in modules_in(executable.mod, 'cuda'):",
        "    nvcc.compile_cuda(kernels.inspect_source(), 'cubin', architecture, compiler='nvrtc')",
    ],
    "opencl": [
        "context = pyopencl.create_some_context(interactive=False)",
        "for kernels in modules_in(executable.mod, 'opencl'):",
        "    pyopencl.Program(context, kernels.inspect_source()).build()",
    ],
}
NEEDS_TARGET = re.compile(r"dlight\.|DispatchSortScan|tune_module|alter_layouts")
# A BlockBuilder names variables itself, and kernels take their names from those.
VARIABLE = re.compile(r"(?<![A-Za-z0-9])(lv|gv|v)\d*(?![A-Za-z0-9])")
OPENCL_ERROR = re.compile(r"(?:^SourceError: OpenCL C|\.cl:\d+:\d+(?: <.*?>)?): (?:error: )?(.*)")


class TvmShortForm(ShortForm):
    test_ending = 'if __name__ == "__main__":\n    import tvm.testing\n\n    tvm.testing.main()'

    def __init__(self, compiler: "Tvm") -> None:
        self.installation, self.compilation = compiler.installation, compiler.compilation
        if self.compilation.ir == "relax":
            self.preparation = Short(["import_intrinsics_lazily()"]).with_helpers(HELPERS).script

    def drafts(self, request: Request) -> Iterator[Short]:
        case, compilation = request.case, self.compilation
        if compilation.destination.mode in ("emulated", "device") and request.aim.runs:
            raise UnsupportedError("only the long script can start the device, or emulate it")
        frontend = case.model.frontend if case.model else compilation.frontend
        later = [x for x in case.passes if PASSES[name_of(x)].frontends not in (IMPORT, EXPORT)]
        planned = case
        if "Gradient" in case.passes:
            planned = differentiated(request.aside.evaluate(case))[0].case
        plan = compilation.plan(replace(planned, passes=tuple(later)))
        if frontend == "relay":
            yield self._relay(request, plan)
            return
        if not compilation.is_run:
            request = replace(request, aim=_only_compiling(request.aim))
        steps = Steps(
            plan,
            later,
            request,
            self._target(plan),
            self.preparation,
            compilation.destination.is_gpu,
        )
        for source in self._sources(frontend, request):
            with contextlib.suppress(UnsupportedError):
                yield self._relax(source, steps, request.aim)

    def own_words(self, message: str) -> str:
        if found := OPENCL_ERROR.search(message):
            return found[1]
        return re.sub(
            r"^\w+: (the IR is ill-formed: )?(\w+Error: )?", "", VARIABLE.sub("v", message)
        )

    def _sources(self, frontend: str, request: Request) -> Iterator[Source]:
        if frontend == "onnx":
            return onnx_sources(request, self.installation.newest_opset)
        return torch_sources(request) if frontend == "torch" else relax_sources(request)

    def _target(self, plan: Plan) -> str:
        host = f", host={literal(self.compilation.host)}" * self.compilation.destination.is_gpu
        return f"target = tvm.target.Target({literal(plan.target)}{host})"

    def _relax(self, source: Source, steps: Steps, aim: Aim) -> Short:
        plan, transforming = steps.plan, steps.lines(source)
        options = {
            "disabled_pass": self.compilation.disabled_passes
            and literal(self.compilation.disabled_passes),
            "instruments": plan.instruments and f"[{', '.join(plan.instruments)}]",
            "config": plan.config and literal(plan.config),
        }
        given = ", ".join(f"{key}={value}" for key, value in options.items() if value)
        context = [f"tvm.transform.PassContext({given})"] * bool(given)
        needs_target = (
            source.is_faithful or steps.is_gpu or bool(NEEDS_TARGET.search("".join(transforming)))
        )
        around = context + ["target"] * needs_target
        if transforming and around:
            transforming = [block(f"with {', '.join(around)}", transforming)]
        pipelines = [
            "relax.get_default_pipeline(target)" if name == "fused" else "'default'"
            for name in aim.pipelines(self.compilation.pipelines)
        ]
        mode = f", exec_mode={literal(plan.mode)}" * (plan.mode != "bytecode")
        building = f"executable = relax.build(mod, target, relax_pipeline=$pipeline{mode})"
        lines = [block(f"with {context[0]}", [building]) if context else building]
        lines += self._after_building(source, steps, aim)
        ending = repeated("pipeline", pipelines, lines).replace(", relax_pipeline='default'", "")
        if aim.stage == "build" and not aim.checks_all:
            transforming, ending = [], ""
        rest = "\n".join([*transforming, ending])
        opening = [source.inputs] * bool(re.search(r"\binputs\b", rest) and source.inputs)
        opening += [steps.target] * bool(rest)
        *definition, last = source.definition
        paragraphs = [*definition, "\n".join([last, *opening, *transforming]), ending]
        imports = (*IMPORTS, *source.imports, "from tvm.support import nvcc", "import pyopencl")
        return Short(paragraphs, imports).with_helpers((*HELPERS, *source.helpers))

    def _after_building(self, source: Source, steps: Steps, aim: Aim) -> Sequence[str]:
        if aim.stage == "source":
            checker = (
                "opencl" if self.compilation.is_emulated else self.compilation.destination.checker
            )
            return SOURCE_CHECKS.get(checker, ())
        if not aim.runs:
            return ()
        call = steps.call(source.arguments)
        return [
            "vm = relax.VirtualMachine(executable, tvm.cpu())",
            source.collecting.format(call) if aim.checks else call,
            *source.assertions,
        ]

    def _relay(self, request: Request, plan: Plan) -> Short:
        aim = request.aim
        source = relay_source(request.aside.evaluate(request.case), aim)
        disabled = self.compilation.disabled_passes
        options = f", disabled_pass={literal(disabled)}" * bool(disabled)
        compiling = ["module = relay.transform.InferType()(mod)"]
        compiling += [f"module = relay.transform.InferType()({each})" for each in plan.steps]
        compiling.append(f"library = relay.build(module, target={literal(plan.target)})")
        lines = [block(f"with tvm.transform.PassContext(opt_level=$level{options})", compiling)]
        lines += RELAY_RUN if aim.runs else ()
        if aim.checks:
            results = "map(executor.get_output, range(executor.get_num_outputs()))"
            lines += [source.collecting.format(results), *source.assertions]
        levels = [name.split()[-1] for name in aim.pipelines(self.compilation.pipelines)]
        quiet = "autotvm.tophub.AUTOTVM_TOPHUB_DEFAULT_LOC = 'NONE'  # or TVM downloads tuning logs"
        opening = "\n".join([*source.definition, *[source.inputs] * aim.runs])
        return Short([opening, f"{quiet}\n{repeated('level', levels, lines)}"], RELAY_IMPORTS)


def _only_compiling(aim: Aim) -> Aim:
    """A case that passes has come as far as the target's own compiler."""
    if aim.verdict == "ok":
        return replace(aim, verdict="error", stage="source", is_thorough=False)
    return replace(aim, is_thorough=False)
