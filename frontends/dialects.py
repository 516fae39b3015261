"""How a script builds, compiles and runs a module in each of TVM's two IRs."""

from collections.abc import Callable
from dataclasses import dataclass

from ..graph.model import Graph
from .relax_functions import relax_statements
from .relay_rules import RULES
from .source import Calls, Code, Site, bind_results, literal, site_of


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """`template` defines `build()`, and `run(pipeline)`, which returns the module's outputs.

    `statements` gives the body of `build`, from the variable and the values of each leaf. `step`
    is the format of a statement that applies one optional pass.
    """

    prefix: str
    imports: tuple[str, ...]
    statements: Callable[[Graph, dict[str, tuple[Code, Code]], Calls], list[str]]
    step: str
    template: str


def relay_statements(graph: Graph, leaves: dict[str, tuple[Code, Code]], call: Calls) -> list[str]:
    """The graph executor needs static shapes, so symbols are left out."""
    lines, names = [], {name: variable for name, (variable, _) in leaves.items()}
    for name, (variable, values) in leaves.items():
        shape, dtype = literal(graph.types[name].shape), literal(graph.types[name].dtype)
        variant = (
            f"var('{variable}', shape={shape}," if name in graph.inputs else f"const({values},"
        )
        lines.append(f"{variable} = relay.{variant} dtype={dtype})")
    for position, node in enumerate(graph.nodes):
        site = site_of(graph, node, names, call)
        expression = RULES.get(node.op, Site.direct)(site)
        is_tuple = len(site.results) > 1 or node.op == "tuple"
        lines += bind_results(node, position, expression, names, "{}", is_tuple=is_tuple)
    outputs = [names[name] for name in graph.outputs]
    body = outputs[0] if len(outputs) == 1 else f"relay.Tuple({literal(outputs)})"
    parameters = literal([names[name] for name in graph.inputs])
    return [*lines, f"return tvm.IRModule.from_expr(relay.Function({parameters}, {body}))"]


RELAX = Dialect(
    prefix="relax.op",
    imports=("from tvm import relax",),
    statements=relax_statements,
    step="module = {}",
    template="""\
tensor_type = getattr(relax, "TensorStructInfo", None) or relax.TensorType
tuple_type = getattr(relax, "TupleStructInfo", None) or relax.TupleType


def build():
$statements


def transform(module):
$steps


def run(pipeline):
    stage("build", pipeline)
    module, target = build(), tvm.target.Target(TARGET)
    stage("compile", pipeline)
    with tvm.transform.PassContext(2, [], DISABLED_PASSES, INSTRUMENTS, $config):
        with target:
            module = transform(module)
        passes = relax.get_default_pipeline(target) if pipeline == "fused" else "default"
        executable = relax.build(module, target, relax_pipeline=passes, exec_mode=$mode)
    stage("run", pipeline)
    # The pool would hand the last pipeline's results to this one as fresh memory.
    tvm.get_global_func("vm.builtin.memory_manager.clear")()
    machine = relax.VirtualMachine($executable, tvm.cpu())
    with poisoned_memory():
        outputs = machine["main"](*map(tvm.runtime.tensor, INPUTS.values()))
    return [output.numpy() for output in outputs]
""",
)

RELAY = Dialect(
    prefix="relay",
    imports=("from tvm import autotvm, relay", "from tvm.contrib import graph_executor"),
    statements=relay_statements,
    step="module = relay.transform.InferType()({})",
    template="""\
def build():
$statements


def transform(module):
$steps


def run(pipeline):
    stage("build", pipeline)
    module = relay.transform.InferType()(build())
    stage("compile", pipeline)
    level = int(pipeline.split()[-1])
    autotvm.tophub.AUTOTVM_TOPHUB_DEFAULT_LOC = "NONE"  # or TVM downloads tuning logs
    with tvm.transform.PassContext(level, disabled_pass=DISABLED_PASSES, instruments=INSTRUMENTS):
        executable = relay.build(transform(module), target=TARGET)
    stage("run", pipeline)
    library = $executable
    with poisoned_memory():
        executor = graph_executor.GraphModule(library["default"](tvm.cpu()))
        executor.run(**INPUTS)
        return [executor.get_output(at).numpy() for at in range(executor.get_num_outputs())]
""",
)

DIALECTS = {"relax": RELAX, "relay": RELAY}
