"""A TIR kernel as lines that say what it computes, and nothing else.

TVM prints TIR in Python's syntax. Names, blocks, annotations and the spelling of index arithmetic
change from version to version without changing what is computed, so they are left out.
"""

import ast
import copy
import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...choices import Line

__all__ = []  # internal

INDEX_TYPES = ("int32", "int64")
ANNOTATIONS = ("attr", "reads", "writes")
# Newer versions print these calls as operators.
OPERATOR_CALLS = {
    "bitwise_and": ast.BitAnd,
    "bitwise_or": ast.BitOr,
    "bitwise_xor": ast.BitXor,
    "shift_left": ast.LShift,
    "shift_right": ast.RShift,
}
SAMPLES = 512
INTEGER_FUNCTIONS: dict[Any, Callable[..., np.ndarray]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Not: np.logical_not,
    ast.And: lambda *values: functools.reduce(np.logical_and, values),
    ast.Or: lambda *values: functools.reduce(np.logical_or, values),
    "min": np.minimum,
    "max": np.maximum,
    "Select": np.where,
    "if_then_else": np.where,
}


@functools.lru_cache(maxsize=4096)
def kernel_lines(script: str) -> tuple[Line, ...]:
    """Tensors are numbered `t0`, … with the parameters first, and loop variables `i0`, …."""
    function = next(node for node in ast.parse(script).body if isinstance(node, ast.FunctionDef))
    cleaner = _Cleaner([parameter.arg for parameter in function.args.args])
    body = cleaner.visit(ast.Module(function.body, []))
    texts = _unparse(body)
    return tuple(map(Line, texts, _unparse(_IndexValues().visit(body))))


def _unparse(module: ast.AST) -> list[str]:
    return ast.unparse(ast.fix_missing_locations(module)).splitlines()


class _Cleaner(ast.NodeTransformer):
    def __init__(self, parameters: Sequence[str]) -> None:
        self._names: dict[str, ast.expr] = {}
        self._tensors = self._loops = 0
        self._declare(parameters)

    def _declare(self, names: Sequence[str]) -> None:
        for name in names:
            self._names[name] = ast.Name(f"t{self._tensors}")
            self._tensors += 1

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if _callee(node.value).endswith(ANNOTATIONS) else self.generic_visit(node)

    def visit_With(self, node: ast.With) -> ast.AST | list[ast.stmt]:
        is_block = _callee(node.items[0].context_expr).endswith("block")
        self.generic_visit(node)
        return node.body if is_block else node

    def visit_For(self, node: ast.For) -> ast.AST:
        extents, outer = self.visit(node.iter), self._loops
        for name in _names(node.target):
            self._names[name] = ast.Name(f"i{self._loops}")
            self._loops += 1
        body = self.visit(ast.Module(node.body, [])).body
        target, self._loops = self.visit(node.target), outer
        return ast.For(target, extents, body, [])

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and self.visit_Assign(ast.Assign([node.target], node.value))

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        target, value, callee = node.targets[0], self.visit(node.value), _callee(node.value)
        if callee == "match_buffer" or callee.startswith("axis."):  # other names for the same
            meant = value.args[0 if callee == "match_buffer" else -1]
            values = meant.elts if isinstance(meant, ast.List) else [meant]
            self._names.update(zip(_names(target), values, strict=True))
            return None
        if callee.endswith("alloc_buffer"):
            value = ast.Call(ast.Name("buffer"), value.args, [])
        if not isinstance(target, ast.Subscript):
            self._declare(_names(target))
        return ast.Assign([self.visit(target)], value)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return copy.deepcopy(self._names.get(node.id, node))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.Name(ast.unparse(node).partition(".")[2])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match _callee(node), node.args:
            case callee, [number] if callee in INDEX_TYPES:
                return number
            case "large_uint_imm", [
                ast.Call(args=[ast.Constant(int(low))]),
                ast.Call(args=[ast.Constant(int(high))]),
            ]:
                return ast.Call(ast.Name("uint64"), [ast.Constant(high << 32 | low)], [])
            case "bitwise_not", [operand]:
                return ast.UnaryOp(ast.Invert(), operand)
            case callee, [left, right] if callee in OPERATOR_CALLS:
                return ast.BinOp(left, OPERATOR_CALLS[callee](), right)
        return node


class _IndexValues(ast.NodeTransformer):
    """Replaces arithmetic on loop variables by a digest of its values at points of the loops."""

    def __init__(self) -> None:
        self._points: dict[str, np.ndarray] = {}

    def visit_For(self, node: ast.For) -> ast.AST:
        names = _names(node.target)
        arguments = node.iter.args if isinstance(node.iter, ast.Call) else []
        bounds = [self._evaluate(argument) for argument in arguments]
        node.iter = self.visit(node.iter)
        for at, name in enumerate(names):
            start, stop = 0, bounds[at] if at < len(bounds) else None
            if len(bounds) > len(names):
                start, stop = bounds[:2]
            self._points.pop(name, None)
            if start is not None and stop is not None:
                self._points[name] = start + (_fractions(name) * (stop - start)).astype(np.int64)
        node.body = [self.visit(statement) for statement in node.body]
        return node

    def visit(self, node: ast.AST) -> Any:
        values = self._evaluate(node)
        if values is None:
            return super().visit(node)
        return ast.Name(hashlib.sha256(values.tobytes()).hexdigest()[:16])

    def _evaluate(self, node: ast.AST) -> np.ndarray | None:
        match node:
            case ast.Name(name):
                return self._points.get(name)
            case ast.Constant(int(number)) if abs(number) < 2**63:
                return np.full(SAMPLES, number, np.int64)
            case ast.Call(ast.Name("Cast"), [ast.Constant(dtype), value]) if dtype in INDEX_TYPES:
                return self._evaluate(value)
            case ast.Call(ast.Name(name), operands):
                return self._apply(name, operands)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self._apply(type(operator), [left, right])
            case ast.UnaryOp(operator, operand):
                return self._apply(type(operator), [operand])
            case ast.BoolOp(operator, operands):
                return self._apply(type(operator), operands)
        return None

    def _apply(self, function: Any, operands: Sequence[ast.expr]) -> np.ndarray | None:
        if function not in INTEGER_FUNCTIONS:
            return None
        values = [self._evaluate(operand) for operand in operands]
        if any(each is None for each in values):
            return None
        with np.errstate(all="ignore"):
            return INTEGER_FUNCTIONS[function](*values).astype(np.int64)


@functools.cache
def _fractions(name: str) -> np.ndarray:
    """Where in its range a loop variable is sampled: often at either end, where bugs are."""
    random = np.random.default_rng(list(name.encode()))
    return np.clip(random.uniform(-0.15, 1.15, SAMPLES), 0, 1 - 2**-40)


def _callee(node: ast.expr) -> str:
    """The called name, without TVMScript's `T.`."""
    return ast.unparse(node.func).removeprefix("T.") if isinstance(node, ast.Call) else ""


def _names(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
