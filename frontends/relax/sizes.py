"""Rules for the operators whose sizes follow from their operands' shapes."""

from ...graph.operators.sizes import Size, fold
from ..writing.source import Code, Rule, Site, literal

__all__ = []  # internal

TENSOR_ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "//": "floor_divide"}


def _expression(site: Site, size: Size) -> Code:
    """In terms of whatever Relax has inferred for the operands."""
    return fold(
        size,
        literal,
        lambda operand, axis: Code(f"relax.get_shape_of({site.operands[operand]})[{axis}]"),
        lambda left, sign, right: Code(f"({left} {sign} {right})"),
    )


def _typed(site: Site, size: Size) -> Code:
    """An expression even where it has no axis in it."""
    text = _expression(site, size)
    return text if "relax." in text else Code(f"tvm.tirx.IntImm('int64', {text})")


def _tensor(site: Site, size: Size) -> Code:
    """A vector of one element, which is computed at run time."""

    def number(value: int) -> Code:
        return Code(f"relax.const([{literal(value)}], 'int64')")

    def axis(operand: int, at: int) -> Code:
        shape = site.call("shape_to_tensor", site.call("shape_of", site.operands[operand]))
        return site.call("take", shape, number(at), 0)

    return fold(size, number, axis, lambda x, sign, y: site.call(TENSOR_ARITHMETIC[sign], x, y))


def _shape(site: Site) -> list[Code]:
    return [_expression(site, size) for size in site.attributes["shape"]]


def _symbolic(site: Site) -> Code:
    shape = Code(f"relax.ShapeExpr({literal(_shape(site))})")
    if site.op == "symbolic_reshape" and 0 in site.results[0].shape:
        shape = Code(f"builder.emit({shape})")  # in line, a 0 would mean "as in the input"
    return site.call(site.op.removeprefix("symbolic_"), site.x, shape)


def _dynamic(site: Site) -> Code:
    """The result is cast back to sizes that the operands after it can be compared with."""
    sizes = site.attributes["shape"]
    tensor = site.call("concat", [_tensor(site, size) for size in sizes])
    shape = Code(f"bound_shape(builder, {site.call('tensor_to_shape', tensor)}, {len(sizes)})")
    result = site.call(site.op.removeprefix("dynamic_"), site.x, shape)
    wanted = f"tensor_type({literal(_shape(site))}, {literal(site.results[0].dtype)})"
    return Code(f"builder.match_cast({result}, {wanted})")


def _arange(site: Site) -> Code:
    ends = (_typed(site, site.attributes[name]) for name in ("start", "end", "step"))
    return site.call("arange", *ends, site.attributes["dtype"])


def _greater(site: Site) -> Code:
    sides = (_tensor(site, site.attributes[name]) for name in ("left", "right"))
    return site.call("squeeze", site.call("greater", *sides))


def condition(site: Site) -> Code:
    """A `size_greater` as a primitive value. TVM 0.25 has another name for that."""
    left, right = (_typed(site, site.attributes[name]) for name in ("left", "right"))
    return Code(f"(getattr(relax, 'PrimValue', None) or relax.prim_value)({left} > {right})")


RULES: dict[str, Rule] = {
    **dict.fromkeys(("symbolic_reshape", "symbolic_broadcast_to"), _symbolic),
    **dict.fromkeys(("dynamic_reshape", "dynamic_broadcast_to"), _dynamic),
    "arange": _arange,
    "size_greater": _greater,
}
