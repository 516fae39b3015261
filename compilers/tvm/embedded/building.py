"""What a `BlockBuilder` has no single call for."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

import tvm
from tvm import relax

from .kernels import parsed

__all__ = []  # internal


class Branch:
    """Collects what is emitted from now on into one side of an `if`."""

    def __init__(self, builder: Any) -> None:
        self.builder, self.blocks = builder, []
        builder._begin_binding_block()

    @contextlib.contextmanager
    def dataflow(self) -> Iterator[None]:
        self.blocks.append(self.builder._end_block())
        self.builder._begin_dataflow_block()
        yield
        self.blocks.append(self.builder._end_block())
        self.builder._begin_binding_block()

    def closed(self, result: Any) -> Any:
        blocks = [*self.blocks, self.builder._end_block()]
        return relax.SeqExpr([block for block in blocks if len(block.bindings)], result)


def bound_shape(builder: Any, shape: Any, rank: int) -> Any:
    """A shape that is known only at run time, in new symbols, since kernels need some."""
    shape_type = getattr(relax, "ShapeStructInfo", None) or relax.ShapeType
    sizes: Any = [tvm.tirx.Var(builder.get_unique_name("size"), "int64") for _ in range(rank)]
    builder.match_cast(builder.emit(shape), shape_type(sizes))
    return relax.ShapeExpr(sizes)


def elementwise_kernel(builder: Any, like: Any, dtype: str, buffers: str, stores: list[str]) -> Any:
    """Each letter of `buffers` is a parameter. In `stores`, `[]` is the current element."""
    sizes: Any = relax.get_shape_of(like)
    is_static = [isinstance(size, tvm.tirx.IntImm) for size in sizes]
    shape = [f"T.int64({x.value})" if is_static[at] else f"n{at}" for at, x in enumerate(sizes)]
    loops = range(max(len(sizes), 1))
    element = "[" + (", ".join(f"v{at}" for at in range(len(sizes))) or "()") + "]"
    name = builder.get_unique_name("in_place")
    lines = [
        # Equal kernels would become one, and their calls could then share a result.
        f"T.func_attr({{'origin': '{name}'}})",
        *(f"n{at} = T.int64()" for at in range(len(sizes)) if not is_static[at]),
        *(f"{x.upper()} = T.match_buffer({x}, [{', '.join(shape)}], '{dtype}')" for x in buffers),
        *(f"{' ' * at}for i{at} in range({[*shape, 'T.int64(1)'][at]}):" for at in loops),
    ]
    block = [f"v{at} = T.axis.spatial({[*shape, 'T.int64(1)'][at]}, i{at})" for at in loops]
    block += [store.replace("[]", element) for store in stores]
    lines += [f"{' ' * len(loops)}with T.sblock('update'):"]
    lines += [f"{' ' * len(loops)} {line}" for line in block]
    heading = f"def kernel({', '.join(f'{x}: T.handle' for x in buffers)}):"
    source = "\n ".join([f"@T.prim_func(private=True, s_tir=True)\n{heading}", *lines])
    return builder.add_func(parsed(source), name)


def updated_in_place(builder: Any, operands: list, dtype: str, sign: str, keeps_old: bool) -> Any:
    """One kernel makes a tensor that nothing else can reach, and a second overwrites it."""
    a, b, c = operands
    tensor_type = getattr(relax, "TensorStructInfo", None) or relax.TensorType
    result = tensor_type(relax.get_shape_of(a), dtype)
    kernel = elementwise_kernel(builder, a, dtype, "abx", ["X[] = A[] + B[]"])
    old = builder.emit(relax.call_tir(kernel, relax.Tuple([a, b]), result))
    stores = ["K[] = X[]"] * keeps_old + [f"X[] = X[] {sign} C[]"]
    kernel = elementwise_kernel(builder, a, dtype, "xc" + "k" * keeps_old, stores)
    places = [0, -1] if keeps_old else [0]
    return relax.op.call_tir_inplace(kernel, relax.Tuple([old, c]), places, [result] * len(places))
