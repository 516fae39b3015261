"""Faults planted in the real TVM, for measuring deduplication, reduction and the oracle.

A plant is source that is appended to a case's script. It either makes the legalisation of one
operator wrong, or adds a step before compilation that fails on a chain of operators. A `Slip` is
compiled into the graph instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphcov.frontends.writing.script import Script
from graphcov.graph.evaluate import evaluate
from graphcov.graph.model import Case, Graph, Node
from graphcov.graph.tensors import Leaf
from graphcov.graph.values import Evaluated
from graphcov.runner.cases import Runner

WRONG_LEGALISATION = """
operator = tvm.ir.Op.get("relax.{last}")
legalise = operator.get_attr("FLegalize")

def wrong(builder, call):
    result = builder.emit(legalise(builder, call))
    return builder.call_te(lambda x: tvm.topi.cast(x * 1.5 + 0.25, x.dtype), result)

operator.set_attr("FLegalize", wrong, 99)
"""
ON_CHAIN = """
def ends_chain(value, chain, made):
    call = made.get(value)
    if not isinstance(call, relax.Call) or call.op.name != "relax." + chain[-1]:
        return False
    return len(chain) == 1 or any(ends_chain(each, chain[:-1], made) for each in call.args)

@tvm.transform.module_pass(opt_level=0, name="Planted")
def planted(module, context):
    made = {{each.var: each.value for each in module["main"].body.blocks[0].bindings}}
    for variable, call in made.items():
        if ends_chain(variable, {chain!r}, made):
            {action}
    return module

def transform(module, own=transform):
    return own(planted(module))
"""
ACTIONS = {
    "error": "raise ValueError(f'cannot rewrite {variable}, a {call.args[0].ty.shape.values}')",
    "crash": "ctypes.string_at(0)",
    "mismatch": "return spoil(variable, module)",
}
SPOIL = """
def spoil(target, module):
    @relax.expr_functor.mutator
    class Spoiler(relax.PyExprMutator):
        def visit_var_binding_(self, binding):
            value = self.visit_expr(binding.value)
            if binding.var.same_as(target):
                value = relax.op.add(value, relax.const(1, value.ty.dtype))
            self.set_var_remap(binding.var, self.builder_.emit(value))

    return tvm.IRModule({"main": Spoiler(module).visit_expr(module["main"])})
"""


@dataclass(frozen=True)
class Plant:
    """Fails with `verdict` wherever each operator of `chain` feeds the next."""

    verdict: str
    chain: Sequence[str]

    def __str__(self) -> str:
        return f"{self.verdict} at {' -> '.join(self.chain)}"

    @property
    def source(self) -> str:
        if self.verdict == "mismatch" and len(self.chain) == 1:
            return WRONG_LEGALISATION.format(last=self.chain[0])
        return SPOIL + ON_CHAIN.format(chain=list(self.chain), action=ACTIONS[self.verdict])

    def is_in(self, graph: Graph) -> bool:
        ends = {*graph.types}
        for op in self.chain:
            nodes = [
                node for node in graph.nodes if node.op == op and ends.intersection(node.inputs)
            ]
            ends = {name for node in nodes for name in node.outputs}
        return bool(ends)


@dataclass(frozen=True)
class Slip:
    """The float32 tensor `name` comes out 1% too large."""

    name: str

    def planted_in(self, evaluated: Evaluated) -> Evaluated:
        """The faulty graph, with the reference of the right one."""
        graph, factor, nodes = evaluated.case.graph, np.array(1.01, "float32"), []
        for node in graph.nodes:
            outputs = tuple("(right)" if each == self.name else each for each in node.outputs)
            nodes.append(replace(node, outputs=outputs))
            if self.name in node.outputs:
                nodes.append(Node("multiply", ("(right)", "(factor)"), (self.name,)))
        constants = {**graph.constants, "(factor)": Leaf.of(factor)}
        case = replace(evaluated.case, graph=replace(graph, nodes=(*nodes,), constants=constants))
        return replace(evaluated, case=case, values={**evaluated.values, "(factor)": factor})

    def matters_to(self, evaluated: Evaluated) -> bool:
        """Whether any exact output changes, if only in the last bit of its dtype."""
        planted = self.planted_in(evaluated)
        tensors = evaluate(planted.case.graph, planted.values)
        with np.errstate(all="ignore"):
            pairs = (
                [each[name].value.astype(each[name].dtype) for each in (tensors, evaluated.tensors)]
                for name in planted.case.graph.outputs
            )
            return not all(np.array_equal(*pair, equal_nan=True) for pair in pairs)


class PlantedRunner(Runner):
    plant: Plant

    def write(self, case: Case, **options: Any) -> Script:
        script = super().write(case, **options)
        return replace(script, body=script.body + self.plant.source)
