"""How a script builds, compiles and runs a module in each of TVM's two IRs."""

from collections.abc import Callable
from dataclasses import dataclass

from ...frontends.relax.functions import relax_statements
from ...frontends.relay.function import relay_statements
from ...frontends.writing.source import Calls, Code
from ...graph.model import Graph

__all__ = []  # internal


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """`template` defines `build()`, `transform(module)` and the script's `run`.

    `statements` gives the body of `build`, from the variable and the values of each leaf. `step`
    is the format of an expression that applies one optional pass.
    """

    prefix: str
    imports: tuple[str, ...]
    statements: Callable[[Graph, dict[str, tuple[Code, Code]], Calls], list[str]]
    step: str
    template: str
    weights: str = ""  # the arguments after the inputs
    arrays: str = "[output.numpy() for output in outputs]"


RELAX_BUILD = """\
tensor_type = getattr(relax, "TensorStructInfo", None) or relax.TensorType
tuple_type = getattr(relax, "TupleStructInfo", None) or relax.TupleType


def build():
$statements


"""
# How Relax compiles the module from `build`. Its `Destination` says what happens then.
RELAX_RUN = """\
$transform


def run(pipeline, monitor, instruments=()):
$preparation
    module, target = build(), $target
    monitor.stage("compile", pipeline)
    instruments = [$instruments, *instruments]
    with ${recording}tvm.transform.PassContext(2, [], DISABLED_PASSES, instruments, $config):
        with target:
            module = transform(module)
        passes = relax.get_default_pipeline(target) if pipeline == "fused" else "default"
        executable = relax.build(module, target, relax_pipeline=passes, exec_mode=$mode)
$execution
"""

RELAX = Dialect(
    prefix="relax.op",
    imports=("from tvm import relax",),
    statements=relax_statements,
    step="{}",
    template=RELAX_BUILD + RELAX_RUN,
)

RELAY = Dialect(
    prefix="relay",
    imports=("from tvm import autotvm, relay", "from tvm.contrib import graph_executor"),
    statements=relay_statements,
    step="relay.transform.InferType()({})",
    template="""\
def build():
$statements


$transform


def run(pipeline, monitor, instruments=()):
    monitor.stage("build", pipeline)
    module = relay.transform.InferType()(build())
    monitor.stage("compile", pipeline)
    level = int(pipeline.split()[-1])
    autotvm.tophub.AUTOTVM_TOPHUB_DEFAULT_LOC = "NONE"  # or TVM downloads tuning logs
    instruments = [pass_tracer(monitor), *instruments]
    with tvm.transform.PassContext(level, disabled_pass=DISABLED_PASSES, instruments=instruments):
        executable = relay.build(transform(module), target=TARGET)
    monitor.stage("run", pipeline)
    library = $executable
    with poisoned_memory():
        executor = graph_executor.GraphModule(library["default"](tvm.cpu()))
        executor.run(**INPUTS)
        return [executor.get_output(at).numpy() for at in range(executor.get_num_outputs())]
""",
)

DIALECTS = {"relax": RELAX, "relay": RELAY}
