"""How a script builds, compiles and runs a module in each of TVM's two IRs."""

from collections.abc import Mapping
from dataclasses import dataclass

from . import relax_rules, relay_rules
from .source import Rule


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """`variable`, `constant` and `bind` are the formats of single expressions.

    `template` defines `build()`, which returns the module, and `run(pipeline)`, which returns its
    outputs. Its `$nodes` stand `depth` levels deep.
    """

    rules: Mapping[str, Rule]
    prefix: str
    imports: str
    variable: str
    constant: str
    bind: str
    depth: int
    template: str


RELAX = Dialect(
    rules=relax_rules.RULES,
    prefix="relax.op",
    imports="from tvm import relax",
    variable="relax.Var({name}, tensor_type({shape}, {dtype}))",
    constant="relax.const({values}, {dtype})",
    bind="builder.emit({})",
    depth=3,
    template="""\
def build():
    tensor_type = getattr(relax, "TensorStructInfo", None) or relax.TensorType
$leaves
    builder = relax.BlockBuilder()
    with builder.function("main", $parameters):
        with builder.dataflow():
$nodes
            result = builder.emit_output(relax.Tuple($outputs))
        builder.emit_func_output(result)
    return builder.get()


def run(pipeline):
    stage("build", pipeline)
    module, target = build(), tvm.target.Target(TARGET)
    stage("compile", pipeline)
    with tvm.transform.PassContext(disabled_pass=DISABLED_PASSES, instruments=INSTRUMENTS):
        for name in PASSES:
            module = getattr(relax.transform, name)()(module)
        passes = relax.get_default_pipeline(target) if pipeline == "fused" else "default"
        executable = relax.build(module, target, relax_pipeline=passes)
    stage("run", pipeline)
    # The pool would hand the last pipeline's results to this one as fresh memory.
    tvm.get_global_func("vm.builtin.memory_manager.clear")()
    machine = relax.VirtualMachine(executable, tvm.cpu())
    with poisoned_memory():
        outputs = machine["main"](*map(tvm.runtime.tensor, INPUTS.values()))
    return [output.numpy() for output in outputs]
""",
)

RELAY = Dialect(
    rules=relay_rules.RULES,
    prefix="relay",
    imports="from tvm import autotvm, relay\nfrom tvm.contrib import graph_executor",
    variable="relay.var({name}, shape={shape}, dtype={dtype})",
    constant="relay.const({values}, {dtype})",
    bind="{}",
    depth=1,
    template="""\
def build():
$leaves
$nodes
    outputs = $outputs
    body = outputs[0] if len(outputs) == 1 else relay.Tuple(outputs)
    return tvm.IRModule.from_expr(relay.Function($parameters, body))


def run(pipeline):
    stage("build", pipeline)
    module = relay.transform.InferType()(build())
    stage("compile", pipeline)
    level = int(pipeline.split()[-1])
    autotvm.tophub.AUTOTVM_TOPHUB_DEFAULT_LOC = "NONE"  # or TVM downloads tuning logs
    with tvm.transform.PassContext(level, disabled_pass=DISABLED_PASSES, instruments=INSTRUMENTS):
        for name in PASSES:
            module = relay.transform.InferType()(getattr(relay.transform, name)()(module))
        library = relay.build(module, target=TARGET)
    stage("run", pipeline)
    with poisoned_memory():
        executor = graph_executor.GraphModule(library["default"](tvm.cpu()))
        executor.run(**INPUTS)
        return [executor.get_output(at).numpy() for at in range(executor.get_num_outputs())]
""",
)

DIALECTS = {"relax": RELAX, "relay": RELAY}
