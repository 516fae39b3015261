"""ONNX Runtime's own layers of floats."""

import numpy as np

from .assembly import Tensor
from .builder import Builder
from .convolutions import window
from .motif import FLOATS, HALVES, operator
from .products import matrix_sizes

__all__ = []  # internal


@operator()
def elementwise(g: Builder) -> list[Tensor]:
    x = g.input(g.sizes())
    return g.pick(
        lambda: g.contrib("QuickGelu", x, alpha=g.maybe(1.0)),
        lambda: g.contrib("SampleOp", x),
        lambda: g.contrib("ScaledSiLU", x, g.maybe(0.5), alpha=g.maybe(2.0)),
        lambda: g.contrib("GatedAdd", x, g.input(x.shape), g.input([*x.shape[:-1], 1])),
    )()


@operator()
def withdrawn(g: Builder) -> list[Tensor]:
    """These left the standard with opset 10."""
    g.domains[""] = 9
    x, factors = g.input(g.sizes(4, 4)), {"alpha": g.pick(0.5, 1.5), "beta": g.pick(-1.0, 0.25)}
    kind, attributes = g.pick(
        ("Affine", factors),
        ("ParametricSoftplus", factors),
        ("ScaledTanh", factors),
        ("Scale", {"scale": 1.5}),
        ("ImageScaler", {"scale": 0.5, "bias": g.values(x.shape[1:2]).tolist()}),
        ("Crop", {"border": [g.between(0, 1), 0, 0, 0], "scale": g.maybe([1, 1])}),
        ("DynamicSlice", {}),
    )
    bounds = ([g.pick(0, -1)], [3], g.maybe([3])) if kind == "DynamicSlice" else ()
    return g.contrib(kind, x, *bounds, domain="", **attributes)


@operator()
def fused_product(g: Builder) -> list[Tensor]:
    rows, inner, columns = matrix_sizes(g)
    kind = g.pick("FusedGemm", "FusedMatMul", "TransposeMatMul")
    flips = {"transA": g.between(0, 1), "transB": g.between(0, 1), "alpha": g.maybe(0.5)}
    left = [rows, inner][:: 1 - 2 * flips["transA"]]
    right = [inner, columns][:: 1 - 2 * flips["transB"]]
    if kind == "FusedGemm":
        name = g.pick("Relu", "Tanh", "Sigmoid", "Softsign", "Softplus")
        operands = g.input(left), g.values(right), g.maybe(g.values([columns]))
        return g.contrib(kind, *operands, activation=name, **flips)
    if kind == "FusedMatMul" and g.chance():
        left, right = ([each[0], 2, each[1]] for each in (left, right))
        return g.contrib(kind, g.input(left), g.input(right), transBatchA=1, transBatchB=1, **flips)
    return g.contrib(kind, g.input([*g.pick([], [2]), *left]), g.values(right), **flips)


@operator()
def windows(g: Builder) -> list[Tensor]:
    x = g.input([g.between(1, 2), 2, *(g.between(3, 5) for _ in range(g.usually(2, 1, 3)))])
    attributes, spatial = window(g, x.shape[2:]), x.rank - 2
    weights, bias = g.values([2, 2, *attributes["kernel_shape"]]), g.maybe(g.values([2]))
    kind = g.pick("FusedConv", "MaxpoolWithMask", "ConvTransposeWithDynamicPads")
    if kind == "FusedConv":
        name, limits = g.pick(
            ("Relu", None), ("Tanh", None), ("LeakyRelu", [0.5]), ("Clip", [-1.0, 1.0])
        )
        attributes |= {"activation": name, "activation_params": limits}
        return g.contrib(kind, x, weights, bias, **attributes)
    if kind == "MaxpoolWithMask":
        mask = np.ones(x.shape, "int32")
        return g.contrib(kind, x, mask, kernel_shape=attributes["kernel_shape"])
    pads = [g.between(0, 1) for _ in range(2 * spatial)]
    return g.contrib(kind, x, weights, pads, bias, strides=g.maybe([2] * spatial))


@operator()
def blocked_kernels(g: Builder) -> list[Tensor]:
    """Sixteen channels fill the blocks of every processor that has this layout."""

    def blocked(kind: str, *operands: object, **attributes: object) -> Tensor:
        return g.contrib(kind, *operands, domain="com.microsoft.nchwc", **attributes)[0]

    sizes, last = (g.between(3, 4), g.between(3, 9)), g.between(0, 1)
    x = g.input([1, *sizes, 16] if last else [1, 16, *sizes])
    x, mode = blocked("ReorderInput", x, channels_last=last), g.pick("nearest", "linear")
    y = g.pick(
        lambda: blocked(g.pick("MaxPool", "AveragePool"), x, **window(g, sizes)),
        lambda: blocked(g.pick("GlobalMaxPool", "GlobalAveragePool"), x),
        lambda: blocked("Upsample", x, scales=[1, 1, 2, g.between(1, 3)], mode=mode),
        lambda: blocked("Conv", x, g.values([16, 16, 1, g.pick(1, 3)]), g.maybe(g.values([16]))),
    )()
    return [blocked("ReorderOutput", y, channels=g.pick(16, 13), channels_last=g.between(0, 1))]


@operator()
def sampling(g: Builder) -> list[Tensor]:
    x = g.input([2, g.between(1, 3), 4, 5])
    if g.chance():
        return g.contrib(
            *("GridSample", x, g.input([2, 3, 2, 2], None, -1.25, 1.25)),
            mode=g.pick("bilinear", "nearest", "bicubic"),
            padding_mode=g.pick("zeros", "border", "reflection"),
            align_corners=g.between(0, 1),
        )
    boxes, images = g.input([3, 4], None, 0, 1.25), g.values([3], "int32", 0, 1)
    size, mode = g.values([2], "int32", 1, 3), g.pick("bilinear", "nearest")
    return g.contrib("CropAndResize", x, boxes, images, size, mode=mode, extrapolation_value=0.5)


@operator(FLOATS)
def simplified_norm(g: Builder) -> list[Tensor]:
    x = g.input([g.between(1, 2), g.between(1, 3), g.pick(3, 8, 33)])
    if g.dtype == "float64" or g.chance():
        axis = g.pick(-1, 1, 2)
        scale = g.values(x.shape[axis:])
        return g.contrib("SimplifiedLayerNormalization", x, scale, axis=axis, domain="")
    operands = g.input(x.shape), g.values(x.shape[2:]), g.maybe(g.values(x.shape[2:]))
    dtypes = g.pick(None, [g.dtype, None, None, g.dtype])
    return g.contrib("SkipSimplifiedLayerNormalization", x, *operands, epsilon=0.01, to=dtypes)


@operator(HALVES)
def branches(g: Builder) -> list[Tensor]:
    lead, count, size = [g.between(1, 2), g.between(1, 3)], g.between(1, 4), g.pick(3, 8, 20)
    shape, is_flat = [*lead, count, size], g.chance()
    x = g.input([*lead, count * size] if is_flat else shape)
    flat = {"num_branches": count if is_flat else None}
    gates, scale = g.values([*lead, count]), g.values([count, size])
    return g.pick(
        lambda: g.contrib("BranchwiseRMSNorm", x, g.pick(None, scale, scale[0]), **flat),
        lambda: g.contrib("HyperConnectionPreMix", x, gates, reduction_scale=g.maybe(0.5), **flat),
        lambda: g.contrib(
            *("HyperConnectionPostMix", x, g.input([*lead, size]), gates),
            g.maybe(g.values([*lead, count, count])),
            **flat,
        ),
        lambda: g.contrib(
            "GatedRMSNorm", x, scale[0], g.input(x.shape), activation=g.pick("silu", "sigmoid")
        ),
        lambda: g.contrib(
            *("EngramGate", g.input(shape), g.input(shape), g.input([*lead, size])),
            *(scale, scale, scale),
            to=[g.dtype] * g.between(1, 2),
        ),
    )()


@operator()
def experts(g: Builder) -> list[Tensor]:
    tokens, count, hidden, inner = g.between(1, 5), 4, g.pick(16, 32), 16
    x, top = g.input([tokens, hidden]), g.between(1, 2)
    scores = g.given(g.random.permuted(np.tile([0, 0.5, 1, 2], (tokens, 1)), axis=1), g.dtype)
    kind = g.pick("MoE", "QMoE", "QMoE", "MoEGroupRouter")
    if kind == "MoEGroupRouter":
        groups = {"n_group": 2, "topk_group": top, "group_topk": g.between(1, 2)}
        return g.contrib(kind, scores, g.values([count]), top_k=top, **groups)
    attributes = {"activation_type": "swiglu", "swiglu_fusion": 1, "swiglu_limit": g.maybe(3.0)}
    attributes |= {"k": top, "normalize_routing_weights": g.between(0, 1)}
    bits, operands = g.pick(4, 8), []
    for rows, columns in (2 * inner, hidden), (hidden, inner):
        if kind == "MoE":
            operands.append(g.values([count, rows, columns], None, -0.25, 0.25))
        else:
            operands.append(g.values([count, rows, columns * bits // 8], "uint8", 0, 255))
            operands.append(g.positive([count, rows]) / np.float32(2**bits))
        operands.append(g.maybe(g.values([count, rows])))
    width = {"expert_weight_bits": bits} if kind == "QMoE" else {}
    return g.contrib(kind, x, scores, *operands, **attributes, **width)
