"""Small rewrites: nodes that do nothing, casts, constants and common subexpressions."""

from functools import partial

import numpy as np

from .activations import activation, clip, erf_gelu, sigmoid_gelu
from .assembly import Tensor
from .builder import Builder
from .motif import ANY, NUMBERS, motif
from .norms import spelled_rms_norm

__all__ = []  # internal

LAST = np.iinfo(np.int64).max
CASTS = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("bool", "int32", "int64", "float16", "float32", "float32", "float64"),
)


def _neutral(g: Builder, x: Tensor, folded: float = 0.3) -> Tensor:
    kind, number = g.pick(("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1))
    constant = g.constant(g.near(number, x))
    if g.chance(folded):
        constant = g.apply(g.pick("Mul", "Div" if number else "Sub"), constant, constant)
    return (
        g.apply(kind, constant, x)
        if kind != "Div" and g.chance(0.3)
        else g.apply(kind, x, constant)
    )


def _whole_slice(g: Builder, x: Tensor) -> Tensor:
    if not x.rank:
        return g.Identity(x)
    axis = g.between(0, x.rank - 1)
    ends, steps = [g.usually(LAST, x.shape[axis], 100)], g.usually(g.maybe([1]), [2])
    return g.Slice(x, starts=[0], ends=ends, axes=[g.axis(axis, x.rank)], steps=steps)


def _expanded(g: Builder, x: Tensor) -> Tensor:
    return g.Expand(x, g.usually(list(x.shape), g.broadcast(x.shape), [max(2, n) for n in x.shape]))


def _dropout(g: Builder, x: Tensor) -> Tensor:
    if not x.is_float or g.opset < 12:
        return g.unchanged(x)
    operands = g.pick([], [np.float32(0.5)], [np.float32(0.25), np.array(False)])
    y, *mask = g.several("Dropout", g.pick(1, 2), x, *operands)
    g.outputs += mask if g.chance(0.3) else []
    return y


def _reciprocal_product(g: Builder, x: Tensor) -> Tensor:
    divisor = g.input(g.usually(x.shape, g.broadcast(x.shape)), x.dtype, 1, 3)
    return g.Mul(*g.pick(list, reversed)([g.Div(g.near(1, x), divisor), x]))


def _relu_clip(g: Builder, x: Tensor) -> Tensor:
    return clip(g, g.Relu(x))


def _not_where(g: Builder, x: Tensor) -> Tensor:
    condition = g.Not(g.input(g.usually(x.shape, g.broadcast(x.shape)), "bool"))
    for _ in range(g.usually(1, 2)):
        x = g.Where(condition, x, g.values(x.shape, x.dtype))
    return x


def _same_cast(g: Builder, x: Tensor) -> Tensor:
    return g.cast(g.cast(x, "float64") if g.chance(0.3) else x, x.dtype)


IDLE = (_neutral, _neutral, _same_cast, _whole_slice, _expanded, _dropout, Builder.unchanged)
SMALL = (_reciprocal_product, _relu_clip, _not_where)


@motif(NUMBERS)
def idle_nodes(g: Builder) -> Tensor:
    x = g.data(g.sizes(0, 3))
    for _ in range(g.between(1, 3)):
        x = g.pick(*IDLE)(g, x)
    return x


@motif(NUMBERS)
def idle_after_folding(g: Builder) -> Tensor:
    """A rule applies only in a later round, beside what an earlier one has left."""
    steps = [g.pick(_same_cast, *IDLE), partial(_neutral, folded=1)]
    x = g.input(g.sizes(0, 2))
    for step in steps[:: g.pick(1, 1, -1)]:
        x = step(g, x)
    return x


@motif(NUMBERS)
def small_fusions(g: Builder) -> Tensor:
    x = g.data(g.sizes(0, 3))
    for _ in range(g.between(1, 2)):
        x = g.pick(*SMALL)(g, g.pick(*IDLE)(g, x) if g.chance(0.3) else x)
    return x


@motif()
def chained_rewrites(g: Builder) -> Tensor:
    x = g.data(g.sizes(1, 3))
    for _ in range(g.between(2, 4)):
        x = g.pick(*IDLE, *SMALL, activation, erf_gelu, sigmoid_gelu, spelled_rms_norm)(g, x)
    return x


def _holds(dtype: str, values: np.ndarray) -> bool:
    """Whether the cast is defined, and gives finite values. Integers wrap."""
    if "float" in dtype:
        return np.abs(values.astype(float)).max() <= np.finfo(dtype).max
    if values.dtype.kind != "f" or dtype == "bool":
        return True
    limits = np.iinfo(dtype)
    return limits.min <= float(values.min()) and float(values.max()) < limits.max


@motif(since=9)
def cast_chain(g: Builder) -> list[Tensor]:
    start = g.pick(*CASTS, *["float32"] * 5)
    pool = [0, 1, 2, 0.25, 0.75, 1.5, 100, *g.pick([], [-1, -0.5, -3], [256, 300, 2049, 65536])]
    pool = [each for each in pool if _holds(start, np.array(float(each)))]
    values = g.random.choice(pool, g.sizes(1, 2)).astype(start)
    x, results = g.given(values), []
    for _ in range(g.between(2, 4)):
        dtype = g.pick(*(each for each in (*CASTS, start, start) if _holds(each, values)))
        x, values = g.cast(x, dtype), values.astype(dtype)
        if g.rarely():
            results.append(g.cast(x, g.pick("bool", "float64")))
        if g.rarely():
            x = g.Transpose(x)
    return [*results, x]


@motif(NUMBERS)
def constant_folding(g: Builder) -> list[Tensor]:
    x = g.data(g.sizes(1, 3))
    folded = g.constant(g.values(x.shape))
    for _ in range(g.between(1, 3)):
        folded = g.pick(
            lambda c: g.apply(g.pick("Add", "Mul", "Sub"), c, g.values(c.shape[-1:])),
            lambda c: g.Squeeze(g.Unsqueeze(c, axes=[0]), axes=[0]),
            lambda c: g.Unsqueeze(c, axes=g.pick([0], [1, 0], [-1 - c.rank])),
            lambda c: g.Add(c, g.cast(g.Size(x), g.dtype)),
            lambda c: g.Mul(c, g.cast(g.ConstantOfShape(g.Shape(x)), g.dtype)),
            lambda c: g.pick(*IDLE[:3])(g, c),
        )(folded)
    return [g.Add(x, folded), *([folded] if g.rarely() else [])]


@motif(NUMBERS)
def shared_constants(g: Builder) -> list[Tensor]:
    x, number = g.data(g.sizes(0, 2)), g.pick(0, 1, 3)
    results = [g.apply(g.pick("Add", "Mul", "Sub"), x, g.near(number, x)) for _ in range(3)]
    if x.is_float and g.chance(0.3):
        # Zeros of either sign are equal, but their reciprocals are not.
        results += [g.Div(g.Add(g.Abs(x), 1), zero) for zero in (0.0, -0.0)]
    return results


@motif()
def common_subexpressions(g: Builder) -> list[Tensor]:
    x = g.data([g.between(2, 3)] * g.between(2, 3))
    other = g.input(x.shape)
    write = g.pick(
        lambda twist: g.LeakyRelu(x, alpha=0.5 if twist else 0.25),
        lambda twist: g.Sub(other, x) if twist else g.Sub(x, other),
        lambda twist: g.ReduceSum(x, axes=[int(twist)]),
        lambda twist: g.Softmax(x, axis=int(twist)),
        lambda twist: g.Clip(x, **{"max" if twist else "min": 0.5}),
        lambda twist: g.several("TopK", 2, x, [2], largest=int(twist))[0],
        lambda twist: g.cast(g.cast(x, "int32" if twist else "float64"), x.dtype),
    )
    results = [write(False), write(g.rarely()), write(g.chance())]
    return results if g.chance(0.3) else [g.Concat(*results, axis=0)]


@motif(NUMBERS)
def constant_branch(g: Builder) -> Tensor:
    x = g.data(g.sizes(1, 3))
    g.noise = 0  # What a branch computes is not visible outside it.

    def branched(depth: int) -> Tensor:
        if g.chance():
            condition = g.constant(np.array(g.pick(True, False, [True])))
        else:
            condition = g.Greater(g.cast(g.Size(x), "float32"), g.pick(0, 6))
        branches = []
        for _ in range(2):
            start = len(g.nodes)
            result = g.pick(
                lambda: g.Identity(x),
                lambda: g.Identity(g.values(x.shape)),
                lambda: g.apply(g.pick("Add", "Mul"), x, g.values(x.shape[-1:])),
                lambda: branched(depth - 1) if depth else g.Abs(x),
            )()
            branches.append((g.taken_since(start), [result]))
        return g.choose_between(condition, *branches)[0]

    return branched(1)


@motif(ANY, since=13)
def only_the_shape(g: Builder) -> Tensor:
    x = g.input(g.sizes())
    x = g.pick(lambda: g.cast(x, "float32"), lambda: g.Transpose(x))()
    bounds = {"start": g.pick(None, 1, -1, -9), "end": g.pick(None, -1, 9)} if g.opset >= 15 else {}
    return g.Shape(x, **bounds)
