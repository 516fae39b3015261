"""Passes that take patterns, with patterns that are right for any graph."""

from __future__ import annotations

import functools
import operator
from typing import Any

from tvm import relax
from tvm.relax import dpl

__all__ = []  # internal


def fuse_by_pattern(module: Any, bind_constants: bool) -> Any:
    def any_of(*names: str) -> Any:
        first, *others = (dpl.is_op(f"relax.{name}") for name in names)
        return first | any_of(*names[1:]) if others else first

    heavy = any_of("matmul", "nn.conv2d", "add", "multiply")(dpl.wildcard(), dpl.wildcard())
    biased = dpl.is_op("relax.add")(heavy, dpl.is_const() | dpl.wildcard())
    activation = any_of("nn.relu", "nn.gelu", "nn.silu", "sigmoid", "tanh")
    patterns = [activation(biased), activation(heavy), biased]
    named: list = [(f"pattern{at}", pattern) for at, pattern in enumerate(patterns)]
    module = relax.transform.FuseOpsByPattern(named, bind_constants=bind_constants)(module)
    for variable, function in module.functions_items():
        found: list[Any] = []
        if isinstance(function, relax.Function) and "Composite" in function.attrs:
            relax.analysis.post_order_visit(function, found.append)
        # Such a group is for an external library: FuseTIR refuses it, so it stays a function.
        if any(dpl.is_const().match(each) for each in found):
            module[variable] = function.without_attr("Primitive").without_attr("Composite")
    return module


def swap_operands(module: Any) -> Any:
    """Has TVM's rewriter move a constant on the right of a sum or a product to the left."""
    left, right = dpl.wildcard(), dpl.is_const()
    pattern = (dpl.is_op("relax.add") | dpl.is_op("relax.multiply"))(left, right)

    def swapped(call: Any, found: Any) -> Any:
        is_done = dpl.is_const().match(found[left])
        return call if is_done else relax.Call(call.op, [found[right], found[left]])

    module["main"] = dpl.rewrite_call(pattern, swapped, module["main"])
    return module


def rewrite_by_example(module: Any) -> Any:
    """Has rules that are given as functions make `a - (-b)` of a sum of floats."""
    rules = []
    for call in calls_in(module["main"], "relax.add")[:3]:
        types = [getattr(each, "struct_info", None) or each.ty for each in call.args]
        if "float" not in str(types[0].dtype):
            continue
        builder = relax.BlockBuilder()
        for name in ("pattern", "replacement"):
            a, b = (relax.Var(f"x{at}", each) for at, each in enumerate(types))
            with builder.function(name, [a, b]):
                builder.emit_func_output(builder.emit(a + b if name == "pattern" else a - (-b)))
        rules.append(dpl.PatternMatchingRewriter.from_module(builder.get()))
    return functools.reduce(operator.or_, rules)(module) if rules else module


def calls_in(function: Any, name: str) -> list[Any]:
    found: list[Any] = []
    relax.analysis.post_order_visit(function, found.append)
    return [x for x in found if isinstance(x, relax.Call) and getattr(x.op, "name", "") == name]


def mutate_in_python(module: Any) -> Any:
    """A pass written in Python that rebuilds each call, as users' own passes do."""
    functors: Any = relax.expr_functor

    class Rebuilder(functors.PyExprMutator):
        def visit_call_(self, call: Any) -> Any:
            return self.visit_expr_post_order(call)

    rebuilder = functors.mutator(Rebuilder)(module)
    for variable, function in module.functions_items():
        if isinstance(function, relax.Function):
            rebuilder.builder_.update_func(variable, rebuilder.visit_expr(function))
    return rebuilder.builder_.get()


def with_nested_calls(module: Any) -> Any:
    """Work for Normalize: in `main`, calls stand as the operands of other calls."""
    main, calls = module["main"], {}

    def nested(binding: Any) -> Any:
        call = binding.value
        if not (isinstance(binding, relax.VarBinding) and isinstance(call, relax.Call)):
            return binding
        if "call" in getattr(call.op, "name", "call"):
            return binding  # kernels and functions want their operands as they are
        anew = relax.BlockBuilder().normalize(relax.Call(call.op, call.args, call.attrs))
        types = [getattr(each, "struct_info", None) or each.ty for each in (anew, binding.var)]
        if types[0] != types[1]:
            return binding  # an earlier pass knew more of its type than its operator's rule does
        calls[binding.var] = call
        operands = [calls.get(each, each) for each in call.args]
        return relax.VarBinding(binding.var, relax.Call(call.op, operands, call.attrs))

    blocks = []
    for block in main.body.blocks:
        calls.clear()  # a dataflow block's variables are its own
        blocks.append(type(block)(list(map(nested, block.bindings))))
    result = getattr(main, "ret_struct_info", None) or main.ret_ty
    body = relax.SeqExpr(blocks, main.body.body)
    module = module.clone()
    module["main"] = relax.Function(main.params, body, result, main.is_pure, main.attrs)
    return module


def with_main_misnamed(module: Any) -> Any:
    """Work for NormalizeGlobalVar: the variable of `main` differs from its symbol."""
    module = module.clone()
    module["misnamed"] = module["main"]
    del module["main"]
    return module
