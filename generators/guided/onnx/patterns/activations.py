"""Activations as exporters spell them out."""

import math

from .assembly import Tensor
from .builder import Builder
from .motif import motif

__all__ = []  # internal


def clip(g: Builder, x: Tensor) -> Tensor:
    low, high = g.pick((0.0, 6.0), (-1.0, 1.0), (1.0, 2.0), (-2.0, -1.0), (0.0, 1.0))
    return g.Clip(x, min=g.usually(low, None), max=g.usually(high, None))


def activation(g: Builder, x: Tensor) -> Tensor:
    """One of those that a convolution or a product can absorb."""
    if not x.is_float:
        return g.Abs(x)
    alpha, beta = g.maybe(g.pick(0.25, 1.5)), g.maybe(0.375)
    return g.pick(
        *[lambda: g.Relu(x), lambda: clip(g, x)] * 2,
        lambda: g.apply(g.pick("Sigmoid", "Tanh", "Softplus", "Softsign"), x),
        lambda: g.apply(g.pick("LeakyRelu", "LeakyRelu", "Elu", "Selu"), x, alpha=alpha),
        lambda: g.HardSigmoid(x, alpha=alpha, beta=beta),
        lambda: g.Mul(x, g.HardSigmoid(x, alpha=g.usually(1 / 6, 0.2), beta=0.5)),
        lambda: g.HardSwish(x) if g.opset >= 14 else g.Relu(x),
        lambda: g.pick(erf_gelu, sigmoid_gelu)(g, x),
    )()


def _halved(g: Builder, x: Tensor, gate: Tensor) -> Tensor:
    half, other = g.near(0.5, x), g.input(x.shape, x.dtype) if g.chance(g.miss / 3) else x
    return g.pick(
        *[lambda: g.Mul(g.Mul(other, half), gate)] * 4,
        lambda: g.Mul(g.Mul(other, gate), half),
        lambda: g.Mul(other, g.Mul(gate, half)),
    )()


def erf_gelu(g: Builder, x: Tensor) -> Tensor:
    return _halved(g, x, g.Add(g.Erf(g.Div(x, g.near(math.sqrt(2), x))), g.near(1, x)))


def tanh_gelu(g: Builder, x: Tensor) -> Tensor:
    cubic, root = g.near(0.044715, x), g.near(math.sqrt(2 / math.pi), x)
    if g.chance():
        inner = g.Mul(g.Add(x, g.Mul(g.Pow(x, g.usually(3, 3, 2)), cubic)), root)
    else:
        inner = g.Mul(g.Mul(x, root), g.Add(g.Mul(g.Mul(x, cubic), x), g.near(1, x)))
    return _halved(g, x, g.Add(g.Tanh(inner), g.near(1, x)))


def sigmoid_gelu(g: Builder, x: Tensor) -> Tensor:
    scaled = g.Mul(x, g.near(g.pick(1.702, -1, 2), x)) if g.chance() else x
    return g.Mul(scaled if g.rarely() else x, g.Sigmoid(scaled))


def _biased(g: Builder) -> Tensor:
    x = g.data(g.sizes())
    return g.Add(x, g.values(g.usually(x.shape[-1:], g.broadcast(x.shape))))


@motif(since=9)
def gelu(g: Builder) -> Tensor:
    return erf_gelu(g, g.data(g.sizes(0)))


@motif(since=7)
def fast_gelu(g: Builder) -> Tensor:
    y = tanh_gelu(g, g.data(g.sizes()))
    return y if g.rarely() else g.Abs(y)  # It is not fused at a graph's output.


@motif()
def bias_gelu(g: Builder) -> Tensor:
    x = _biased(g)
    if g.chance(0.2):
        x = g.Add(g.input(x.shape[-1:]), g.input(g.usually(x.shape, [*x.shape[:-1], 1])))
    if g.opset >= 20 and g.chance():
        return g.Gelu(x, approximate=g.pick(None, "none", "tanh"))
    return g.Neg(g.usually(erf_gelu, tanh_gelu)(g, x))


@motif(since=7)
def quick_gelu(g: Builder) -> Tensor:
    x = sigmoid_gelu(g, g.data(g.sizes(0)))
    return g.Mul(x, g.input(g.usually(x.shape, g.broadcast(x.shape)))) if g.chance(0.3) else x


@motif()
def biased_softmax(g: Builder) -> Tensor:
    x = _biased(g)
    return g.Dropout(g.Softmax(x, axis=g.usually(-1, 0)))
