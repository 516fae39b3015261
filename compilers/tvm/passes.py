"""What each optional pass adds to a script: a step, a setting of the pass context, or a target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...frontends.writing.source import UnsupportedError, literal
from ...graph.gradients import differentiated_inputs
from ...graph.model import Case, Graph
from ...graph.passes import GPU_RULES, KERNELS, PASSES, PRIMITIVES, parse_pass

__all__ = []  # internal

Step = Callable[[Mapping[str, Any], Graph], str]

SETTINGS: dict[str, dict[str, Any]] = {
    **{
        f"Config.{name}": {f"tirx.{name}": True}
        for name in (
            *("disable_vectorize", "disable_cse_tir", "disable_storage_rewrite", "disable_assert"),
            *("instrument_bound_checkers", "debug_keep_trivial_loop"),
            *("merge_static_smem", "use_async_copy"),
        )
    },
    "Config.use_cuda_graph": {"relax.backend.use_cuda_graph": True},
    "Config.ldg32": {"tirx.s_tir.ldg32": True},
    "Config.LoopPartition": {"s_tir.LoopPartition": {"partition_const_loop": True}},
    "Config.HoistIfThenElse": {"s_tir.HoistIfThenElse": {"support_block_scope_hoisting": True}},
    "Config.UnrollLoop": {"tirx.UnrollLoop": {"auto_max_step": 16, "explicit_unroll": True}},
    "Config.StmtSimplify": {
        "tirx.StmtSimplify": {
            "transitively_prove_inequalities": True,
            "convert_boolean_to_and_of_ors": True,
            "apply_constraints_to_boolean_branches": True,
        }
    },
}
# What a builder makes is normal already. With its one option, each of these has work to do.
DISTURBANCES = {
    "Normalize": "with_nested_calls(module)",
    "NormalizeGlobalVar": "with_main_misnamed(module)",
}
KERNEL_LAYOUTS = {"NHWC": "HWIO", "NCHW": "OIHW"}


def _convert_layout(prefix: str, operator: str) -> Step:
    def step(options: Mapping[str, Any], _: Graph) -> str:
        layouts = {operator: [options["layout"], KERNEL_LAYOUTS[options["layout"]]]}
        return f"{prefix}.transform.ConvertLayout({literal(layouts)})(module)"

    return step


def _bind_symbols(_: Mapping[str, Any], graph: Graph) -> str:
    symbols = list(graph.input_symbols.values())
    sizes = {f"n{position}": size for position, size in enumerate(symbols)}
    return f"relax.transform.BindSymbolicVars({literal(sizes)}, 'main')(module)"


def _differentiate(_: Mapping[str, Any], graph: Graph) -> str:
    positions = [list(graph.inputs).index(name) for name in differentiated_inputs(graph)]
    return f"differentiate(module, {literal(positions)}, {len(graph.outputs) - 1})"


def _text(template: str) -> Step:
    return lambda options, _: template.format(**{k: literal(v) for k, v in options.items()})


def _on_kernels(name: str, change: str, *arguments: str) -> Step:
    spelled = " ".join([name, *(f"{key}={{{key}}}" for key in PASSES[name].options)])
    noted = f"noting(NOT_APPLIED, {spelled!r}, {change})"
    return _text(f"for_each_kernel({', '.join(['module', noted, *arguments])})")


_SAVE_AND_LOAD = _text("tvm.ir.load_json(tvm.ir.save_json(module))")
# The passes that are not a plain call of the `transform` function of their name.
STEPS: dict[str, dict[str, Step]] = {
    "relax": {
        **{
            f"Schedule.{name}": _on_kernels(f"Schedule.{name}", "apply_primitive", name, "{seed}")
            for name in PRIMITIVES
        },
        "MetaSchedule": _on_kernels("MetaSchedule", "sample_design_space", "{seed}"),
        "MetaSchedule.Tuned": _text(
            "tune_module(module, {seed}, NOT_APPLIED, 'MetaSchedule.Tuned seed={seed}')"
        ),
        "ReplayTraces": _on_kernels(
            "ReplayTraces", "replay_traces", f"[{', '.join(PRIMITIVES)}]", "{seed}"
        ),
        "AlterOpImpl": _text("alter_layouts(module, NOT_APPLIED, 'AlterOpImpl')"),
        **{
            name: _on_kernels(name, "apply_kernel_pass", repr(name))
            for name in ("ForceNarrowIndexToInt32", "DefaultGPUSchedule")
        },
        "StageThroughShared": _on_kernels("StageThroughShared", "stage_through_shared", "{seed}"),
        **{
            f"DLight.{name}": _on_kernels(f"DLight.{name}", "apply_gpu_rule", repr(name))
            for name in GPU_RULES
        },
        "BindThreads": _on_kernels("BindThreads", "bind_threads", "{seed}"),
        "DLight": _on_kernels("DLight", "apply_cpu_rules"),
        "FuseOpsByPattern": _text("fuse_by_pattern(module, {bind_constants})"),
        "RewriteCall": _text("swap_operands(module)"),
        "RewriteByExample": _text("rewrite_by_example(module)"),
        "MutateInPython": _text("mutate_in_python(module)"),
        "PrintAndParse": _text("parsed(module.script(show_meta=True))"),
        "SaveAndLoad": _SAVE_AND_LOAD,
        "ConvertLayout": _convert_layout("relax", "relax.nn.conv2d"),
        "LiftTransformParams": _text("lift_parameters(module)"),
        "BundleModelParams": _text("bundle_parameters(module)"),
        "BindParams": _text("bind_last_parameter(module, INPUTS)"),
        "BindSymbolicVars": _bind_symbols,
        "Gradient": _differentiate,
    },
    "relay": {
        "SaveAndLoad": _SAVE_AND_LOAD,
        "ConvertLayout": _convert_layout("relay", "nn.conv2d"),
    },
}


@dataclass
class Plan:
    """`steps` are expressions of `module`, each of which gives the next module.

    `names` holds the pass of each step, or nothing for one that only prepares for others.
    """

    target: str | Mapping[str, Any]
    steps: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)
    mode: str = "bytecode"
    may_skip: bool = False  # whether a step can find nothing to work on
    instruments: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def add_step(self, expression: str, name: str = "") -> None:
        self.steps.append(expression)
        self.names.append(name)


def needs_of(text: str, frontend: str) -> set[str]:
    """What a TVM must have for this pass, in the notation of its features."""
    name, options = parse_pass(text)
    if name in SETTINGS:
        return {f"config {key}" for key in SETTINGS[name]}
    if name == "Processor":
        return {f"processor {options['name']}"}
    own = (*STEPS[frontend], "CompileFunctions", "ParseWhileLowering")
    return set() if name in own else {f"transform.{name}"}


def plan_passes(
    case: Case, frontend: str, target: str | Mapping[str, Any], *, is_gpu: bool = False
) -> Plan:
    plan, is_lowered = Plan(target), False
    for name, options in map(parse_pass, case.passes):
        if frontend not in PASSES[name].frontends:
            raise UnsupportedError(f"{frontend.title()} has no pass {name}")
        plan.may_skip |= PASSES[name].phase == KERNELS
        if is_gpu and name == "LegalizeOps":
            # As in the default pipeline. Their plain legalisation is for CPUs.
            plan.add_step("relax.backend.DispatchSortScan()(module)")
        if PASSES[name].phase == KERNELS and not is_lowered:
            plan.add_step("lower(module)")
            is_lowered = True
        if name in DISTURBANCES and options.popitem()[1]:
            plan.add_step(DISTURBANCES[name])
        if name in SETTINGS:
            plan.config.update(SETTINGS[name])
        elif name == "Processor":
            plan.target = with_target_option(plan.target, "mcpu", options["name"])
        elif name == "CompileFunctions":
            plan.mode = "compiled"
        elif name == "ParseWhileLowering":
            plan.instruments.append("lowering_parser({seed}, {host})".format(**options))
        elif name in STEPS[frontend]:
            plan.add_step(STEPS[frontend][name](options, case.graph), name)
            if name == "FuseOpsByPattern":
                plan.add_step("lower(module)")
        else:
            keywords = ", ".join(f"{key}={literal(value)}" for key, value in options.items())
            plan.add_step(f"{frontend}.transform.{name}({keywords})(module)", name)
    return plan


def with_target_option(
    target: str | Mapping[str, Any], key: str, value: object
) -> str | Mapping[str, Any]:
    if isinstance(target, Mapping) or target == "llvm":
        return {**(target if isinstance(target, Mapping) else {"kind": target}), key: value}
    if "/" in target and " " not in target:
        return {"tag": target, key: value}
    # Only the older TVMs take options in a string.
    return " ".join(
        [*(word for word in target.split() if f"-{key}=" not in word), f"-{key}={value}"]
    )
