"""Normalisations as exporters spell them out."""

from typing import Any

from .assembly import Tensor
from .builder import Builder
from .motif import motif

__all__ = []  # internal


def _reduction(g: Builder, x: Tensor) -> dict[str, Any]:
    some = g.between(0, x.rank - 1)
    axes = g.usually([x.rank - 1], [some], [*range(some, x.rank)], sorted({0, x.rank - 1}))
    is_negative = g.opset >= 11 and g.chance(0.8)
    return {
        "axes": g.usually([axis - x.rank * is_negative for axis in axes], None),
        "keepdims": g.usually(g.pick(1, None), 0),
    }


def _weight(g: Builder, x: Tensor) -> Any:
    column = [*x.shape[-2:-1], 1]
    shape = g.usually(x.shape[-1:], g.broadcast(x.shape), column, x.shape[-2:], [1])
    return g.values(shape, x.dtype)


def _deviation(g: Builder, x: Tensor, reduction: dict[str, Any]) -> Tensor:
    # An even power keeps the root's operand positive.
    squares = g.Mul(x, x) if g.chance(g.miss / 2) else g.Pow(x, g.usually(2, 4))
    variance = g.ReduceMean(squares, **(_reduction(g, x) if g.chance(g.miss / 2) else reduction))
    epsilon = g.near(g.pick(1e-3, 1e-2, 0.25), variance)
    if g.chance(g.miss / 3):
        epsilon = g.positive(variance.shape, x.dtype)
    return g.Sqrt(g.Add(variance, epsilon))


def spelled_layer_norm(g: Builder, x: Tensor) -> Tensor:
    reduction, dtype = _reduction(g, x), x.dtype
    if g.rarely():
        x = g.cast(x, g.pick("float32", "float64"))
    mean = g.ReduceMean(x, **reduction)
    centred = g.Sub(*g.usually((x, mean), (mean, x)))
    deviation = _deviation(g, g.Sub(x, mean) if g.chance(0.2) else centred, reduction)
    normal = g.Div(centred, deviation)
    normal = normal if normal.dtype == dtype else g.cast(normal, dtype)
    scaled = g.Mul(normal, _weight(g, normal))
    return scaled if g.rarely() else g.Add(scaled, _weight(g, normal))


def spelled_rms_norm(g: Builder, x: Tensor) -> Tensor:
    wide = g.cast(x, g.pick("float32", "float64")) if g.rarely() else x
    deviation = _deviation(g, wide, _reduction(g, x))
    normal = g.Mul(wide, g.Reciprocal(deviation)) if g.chance(0.1) else g.Div(wide, deviation)
    normal = normal if wide is x else g.cast(normal, x.dtype)
    return g.Mul(normal, _weight(g, normal))


def any_layer_norm(g: Builder, x: Tensor) -> Tensor:
    if g.opset < 17:
        return spelled_layer_norm(g, x)
    axis = g.usually(-1, 1, -2, 0)
    shape = g.usually(x.shape[axis:], x.shape[-1:], [1])
    scale, bias = g.values(shape), g.usually(g.values(shape), None)
    y, *statistics = g.several(
        "LayerNormalization",
        g.usually(1, 2, 3),
        *(x, scale, bias),
        axis=g.pick(axis, axis % x.rank),
        epsilon=g.pick(None, 0.01, 0.25),
    )
    g.outputs += statistics
    return y


@motif(since=7)
def layer_norm(g: Builder) -> Tensor:
    return spelled_layer_norm(g, g.data(g.sizes()))


@motif(since=7)
def rms_norm(g: Builder) -> Tensor:
    return spelled_rms_norm(g, g.data(g.sizes()))


@motif(since=17)
def skip_norm(g: Builder) -> list[Tensor]:
    shape = g.usually(g.sizes(3, 3), g.sizes(2, 4))
    x, skip = g.data(shape), g.input(g.usually(shape, shape[1:], g.broadcast(shape)))
    if g.chance(0.2):
        x = g.MatMul(x, g.values([shape[-1]] * 2))
    if g.chance():
        x = g.Add(x, _weight(g, x))
    total = g.Add(*g.pick((x, skip), (skip, x)))
    y = g.usually(any_layer_norm, spelled_layer_norm, spelled_rms_norm)(g, total)
    return [y, g.Abs(total)] if g.rarely() else [y]
