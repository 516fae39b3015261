"""A TIR kernel as a few lines that say what it computes, and nothing else.

TVM prints TIR in Python's syntax. Names, blocks, annotations and the width of indices change from
version to version without changing the loops and the arithmetic, so they are left out.
"""

import ast
from collections.abc import Iterator, Sequence

INDEX_TYPES = ("int32", "int64")
ANNOTATIONS = ("attr", "reads", "writes")


def kernel_lines(script: str) -> list[str]:
    """Tensors are numbered `t0`, … with the parameters first, and loop variables `i0`, …."""
    function = next(node for node in ast.parse(script).body if isinstance(node, ast.FunctionDef))
    writer = _Writer()
    for parameter in function.args.args:
        writer.declare(parameter.arg)
    return list(writer.lines(function.body, depth=0, loops=0))


class _Writer(ast.NodeTransformer):
    def __init__(self) -> None:
        self._names: dict[str, ast.expr] = {}
        self._tensors = 0
        self._in_index = False

    def declare(self, name: str) -> str:
        self._names[name] = renamed = ast.Name(f"t{self._tensors}")
        self._tensors += 1
        return renamed.id

    def lines(self, statements: Sequence[ast.stmt], depth: int, loops: int) -> Iterator[str]:
        indent = "  " * depth
        for statement in statements:
            match statement:
                case ast.Expr(value) if _callee(value).endswith(ANNOTATIONS):
                    pass
                case ast.With([item], body) if _callee(item.context_expr).endswith("block"):
                    yield from self.lines(body, depth, loops)
                case ast.With([item], body):
                    yield f"{indent}{self._text(item.context_expr)}:"
                    yield from self.lines(body, depth + 1, loops)
                case ast.For(target, extents, body):
                    header, names = self._index_text(extents), _names(target)
                    renamed = [f"i{loops + at}" for at in range(len(names))]
                    self._names.update(zip(names, map(ast.Name, renamed), strict=True))
                    yield f"{indent}for {', '.join(renamed)} in {header}:"
                    yield from self.lines(body, depth + 1, loops + len(names))
                case ast.If(test, body, otherwise):
                    yield f"{indent}if {self._text(test)}:"
                    yield from self.lines(body, depth + 1, loops)
                    yield from [f"{indent}else:"] * bool(otherwise)
                    yield from self.lines(otherwise, depth + 1, loops)
                case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if value:
                    yield from (indent + line for line in self._assignment(target, value))
                case _:
                    yield indent + self._text(statement)

    def _assignment(self, target: ast.expr, value: ast.expr) -> Iterator[str]:
        if isinstance(target, ast.Subscript):
            yield f"{self._text(target)} = {self._text(value)}"
        elif isinstance(value, ast.Call) and _callee(value).startswith("axis."):
            bound = value.args[-1]
            values = bound.elts if isinstance(bound, ast.List) else [bound]
            self._names.update(zip(_names(target), map(self._index, values), strict=True))
        elif isinstance(value, ast.Call) and _callee(value).endswith("alloc_buffer"):
            shape = ", ".join(map(self._index_text, value.args))
            yield f"{self.declare(*_names(target))} = buffer({shape})"
        else:
            text = self._text(value)
            yield f"{', '.join(map(self.declare, _names(target)))} = {text}"

    def _text(self, node: ast.AST) -> str:
        return ast.unparse(self.visit(node))

    def _index(self, node: ast.expr) -> ast.expr:
        outer, self._in_index = self._in_index, True
        node = self.visit(node)
        self._in_index = outer
        return node

    def _index_text(self, node: ast.expr) -> str:
        return ast.unparse(self._index(node))

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._names.get(node.id, node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return ast.Name(_without_namespace(node))

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        return ast.Subscript(self.visit(node.value), self._index(node.slice))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.args:
            case [number] if _callee(node) in INDEX_TYPES:
                return self.visit(number)
            case [ast.Constant(dtype), value] if self._in_index and dtype in INDEX_TYPES:
                return self.visit(value)
        return self.generic_visit(node)


def _callee(node: ast.expr) -> str:
    return _without_namespace(node.func) if isinstance(node, ast.Call) else ""


def _without_namespace(node: ast.expr) -> str:
    return ast.unparse(node).split(".", 1)[-1]


def _names(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
