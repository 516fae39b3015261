"""The operators that are not a direct call of the `relay` function of their name."""

import math

from ...graph.nesting import nested
from ...graph.operators import OPERATORS, windows
from ...graph.operators.attributes import axes_in
from ...graph.operators.binary import broadcast
from ...graph.operators.convolution import standard_layouts
from ...graph.operators.indexing import pad_pairs, split_points
from ...graph.operators.sizes import value_of
from ...graph.tensors import FLOATS, Shape
from ..writing.source import Code, Rule, Site, UnsupportedError

__all__ = []  # internal


def _renamed(function: str, **keywords: str) -> Rule:
    """A direct call in which every attribute is passed, under the Relay name in `keywords`."""

    def rule(site: Site) -> Code:
        named = {keywords.get(name, name): value for name, value in site.attributes.items()}
        return site.call(function, *site.operands, **named)

    return rule


def _number(site: Site, value: float) -> Code:
    dtype = site.types[0].dtype
    return site.call("const", value if dtype in FLOATS else int(value), dtype)


def _reshape(site: Site, x: Code, shape: Shape) -> Code:
    # To Relay a 0 means "as in the input" unless told otherwise.
    return site.call("reshape", x, shape, **({"allowzero": True} if 0 in shape else {}))


def _to_result_shape(site: Site) -> Code:
    """The graph executor needs static shapes, so sizes are given as numbers."""
    if site.op.endswith("reshape"):
        return _reshape(site, site.x, site.results[0].shape)
    return site.call("broadcast_to", site.x, site.results[0].shape)


def _sizes(site: Site, *names: str) -> list[Code]:
    shapes = [each.shape for each in site.types]
    return [site.call("const", value_of(site.attributes[x], shapes), "int64") for x in names]


def _arange(site: Site) -> Code:
    values = site.call("arange", *_sizes(site, "start", "end", "step"), "int64")
    return site.call("cast", values, site.attributes["dtype"])


def _size_greater(site: Site) -> Code:
    return site.call("greater", *_sizes(site, "left", "right"))


def _expand_dims(site: Site) -> Code:
    result = site.x
    for axis in sorted(axes_in(site.attributes["axis"], site.results[0].rank)):
        result = site.call("expand_dims", result, axis)
    return result


def _repeat(site: Site) -> Code:
    axis = site.attributes["axis"]
    x = site.x if axis is not None else _reshape(site, site.x, (site.types[0].size,))
    return site.call("repeat", x, site.attributes["repeats"], axis or 0)


def _slice(site: Site) -> Code:
    attributes = site.attributes
    axes = axes_in(attributes["axes"], site.types[0].rank)
    strides = attributes["strides"] or [1] * len(axes)
    return site.call(
        "strided_slice", site.x, attributes["begin"], attributes["end"], strides, axes=axes
    )


def _split(site: Site) -> Code:
    axis, sections = site.attributes["axis"], site.attributes["indices_or_sections"]
    size = site.types[0].shape[axis]
    if not isinstance(sections, int) or size % sections:
        points = split_points(site.attributes, size)
        if len(set(points)) < len(points):
            raise UnsupportedError("Relay's split has no empty parts")
        sections = points[1:-1] or 1
    parts = site.call("split", site.x, sections, axis)
    return parts if len(site.results) > 1 else Code(f"{parts}[0]")


def _pad(site: Site) -> Code:
    mode = site.attributes["pad_mode"]
    if mode == "circular":
        raise UnsupportedError("Relay has no circular padding")
    fill = _number(site, site.attributes["pad_value"])
    mode = "edge" if mode == "replicate" else mode
    return site.call("nn.pad", site.x, pad_pairs(site.attributes), fill, mode)


def _triangle(*, upper: bool) -> Rule:
    return lambda site: site.call("trilu", site.x, site.attributes["k"], upper)


def _matmul(site: Site) -> Code:
    (left, right), (x, y) = (each.shape for each in site.types), site.operands
    if len(left) == len(right) == 2:
        return site.call("nn.dense", x, site.call("transpose", y), **site.changed)
    if len(left) == 1:
        x, left = site.call("expand_dims", x, 0), (1, *left)
    if len(right) == 1:
        y, right = site.call("expand_dims", y, 1), (*right, 1)
    batch = broadcast(left[:-2], right[:-2])

    def batched(operand: Code, shape: Shape) -> Code:
        if shape[:-2] != batch:
            operand = site.call("broadcast_to", operand, (*batch, *shape[-2:]))
        return _reshape(site, operand, (math.prod(batch), *shape[-2:]))

    y = site.call("transpose", batched(y, right), [0, 2, 1])
    product = site.call("nn.batch_matmul", batched(x, left), y, **site.changed)
    return _reshape(site, product, site.results[0].shape)


def _dense(site: Site) -> Code:
    x, shape = site.x, site.types[0].shape
    keywords = {**site.changed, "units": site.types[1].shape[0]}
    if len(shape) == 2:
        return site.call("nn.dense", *site.operands, **keywords)
    # Relay's type rule takes any rank, but its kernels only a matrix.
    x = _reshape(site, x, (math.prod(shape[:-1]), shape[-1]))
    product = site.call("nn.dense", x, site.operands[1], **keywords)
    return _reshape(site, product, site.results[0].shape)


def _convolution(site: Site) -> Code:
    attributes, kernel = site.attributes, site.operands[1]
    layout, keywords = attributes["kernel_layout"], dict(site.changed)
    standard = standard_layouts(attributes)[1]
    if "output_padding" in attributes and layout != standard:
        # What O and I mean in a transposed kernel changed between versions; the default did not.
        kernel = site.call("transpose", kernel, windows.permutation(layout, standard))
        del keywords["kernel_layout"]
    out_layout = attributes["out_layout"] or attributes["data_layout"]
    keywords["channels"] = site.results[0].shape[out_layout.index("C")]
    keywords["kernel_size"] = windows.relaid(site.types[1].shape, layout, standard[2:])
    return site.call(site.op, site.x, kernel, **keywords)


def _pool(site: Site) -> Code:
    attributes, keywords = site.attributes, site.changed_except("count_include_pad")
    if "avg" in site.op:
        keywords["count_include_pad"] = attributes["count_include_pad"]
    pooled = site.call(site.op, site.x, **keywords)
    letters = windows.spatial_letters(len(attributes["strides"]))
    sizes = windows.relaid(site.types[0].shape, attributes["layout"], letters)
    counts = windows.window_counts(
        attributes, sizes, attributes["pool_size"], partial=attributes["ceil_mode"]
    )
    shape = site.results[0].shape
    if counts == windows.relaid(shape, attributes["out_layout"] or attributes["layout"], letters):
        return pooled
    # Relay's ceil_mode keeps a last window that starts in the padding.
    return site.call("strided_slice", pooled, [0] * len(shape), shape)


def _batch_norm(site: Site) -> str:
    keywords = site.changed_except("momentum")
    if site.attributes["axis"] < -1:  # the only negative axis that Relay takes
        keywords["axis"] += site.types[0].rank
    # Relay can lower only the first result. In inference mode the others are operands.
    normalised = site.call("nn.batch_norm", *site.operands, **keywords)
    return f"[{normalised}[0], {site.operands[3]}, {site.operands[4]}]"


def _layer_norm(site: Site) -> Code:
    if len(site.attributes["axes"]) > 1:
        raise UnsupportedError("Relay's layer_norm takes one axis")
    keywords = site.changed_except("axes")
    return site.call(site.op, *site.operands, axis=site.attributes["axes"][0], **keywords)


def _channel_norm(site: Site) -> Code:
    rank = site.types[0].rank
    channel = site.attributes["channel_axis"] % rank
    if {channel, *axes_in(site.attributes["axes"], rank)} != set(range(1, rank)):
        raise UnsupportedError(f"Relay's {site.op} reduces all axes but the batch and the channels")
    keywords = site.changed_except("channel_axis", "axes")
    return site.call(site.op, *site.operands, axis=channel, **keywords)


def _position(site: Site) -> Code:
    return site.call("cast", site.direct(), "int64")


def _gated(site: Site, gate: Code) -> Code:
    return site.call("multiply", site.x, gate)


def _gelu(site: Site) -> Code:
    scaled = site.call("multiply", site.x, _number(site, math.sqrt(0.5)))
    doubled = site.call("add", site.call("erf", scaled), _number(site, 1))
    return _gated(site, site.call("multiply", doubled, _number(site, 0.5)))


def _softplus(site: Site) -> Code:
    beta, threshold = (_number(site, site.attributes[name]) for name in ("beta", "threshold"))
    scaled = site.call("multiply", site.x, beta)
    soft = site.call("log", site.call("add", site.call("exp", scaled), _number(site, 1)))
    linear = site.call("greater", scaled, threshold)
    return site.call("where", linear, site.x, site.call("divide", soft, beta))


def _prelu(site: Site) -> Code:
    axis, slope = site.attributes["axis"] % site.types[0].rank, site.operands[1]
    channels = site.types[0].shape[axis : axis + 1]
    if site.types[1].shape != channels:
        slope = site.call("broadcast_to", slope, channels)
    return site.call("nn.prelu", site.x, slope, axis)


def _without(site: Site) -> Code:
    raise UnsupportedError(f"Relay, on the graph executor, has no {site.op}")


def _filled(site: Site) -> Code:
    return site.call("cast", site.call(site.op, site.x), site.results[0].dtype)


def _sorter(site: Site) -> Code:
    ascending = not site.attributes["descending"]
    keywords = site.changed_except("descending")
    return site.call(site.op, site.x, is_ascend=ascending, **keywords)


def _top(site: Site) -> Code:
    keywords = site.changed_except("largest")
    return site.call(site.op, site.x, is_ascend=not site.attributes["largest"], **keywords)


def _coordinates_first(site: Site) -> Code:
    rank = site.types[1].rank
    return site.call("transpose", site.operands[1], [rank - 1, *range(rank - 1)])


def _scatter_nd(site: Site) -> Code:
    if site.attributes["reduction"] not in ("update", "add"):
        raise UnsupportedError("Relay's scatter_nd only updates or adds")
    mode = site.attributes["reduction"]
    return site.call(site.op, site.x, _coordinates_first(site), site.operands[2], mode)


def _one_hot(site: Site) -> Code:
    on, off = (site.call("const", site.attributes[f"{x}_value"], "int64") for x in ("on", "off"))
    axis = site.attributes["axis"] % site.results[0].rank
    return site.call(site.op, site.x, on, off, site.attributes["depth"], axis, "int64")


def _layout_transform(site: Site) -> Code:
    axis, factor = site.attributes["axis"], site.attributes["factor"]
    if site.types[0].shape[axis] % factor:
        raise UnsupportedError("Relay's layout_transform does not pad")
    layout = "ABCDEFGH"[: site.types[0].rank]
    return site.call(site.op, site.x, layout, f"{layout}{factor}{layout[axis].lower()}")


def _pixel_shuffle(site: Site) -> Code:
    *batch, channels, height, width = site.types[0].shape
    x = _reshape(site, site.x, (math.prod(batch), channels, height, width))
    spread = site.call("nn.depth_to_space", x, site.attributes["upscale_factor"], mode="CRD")
    return _reshape(site, spread, site.results[0].shape)


def _cross_entropy(site: Site) -> Code:
    rows = (site.call("expand_dims", each, 0, 2 - site.types[0].rank) for each in site.operands)
    return site.call(site.op, *rows)


def _cast(site: Site, position: int, dtype: str) -> Code:
    operand = site.operands[position]
    return operand if site.types[position].dtype == dtype else site.call("cast", operand, dtype)


# QNN's type rules take only float32 for real numbers, and int32 for the zero point.
def _quantize(site: Site) -> Code:
    operands = _cast(site, 0, "float32"), _cast(site, 1, "float32"), _cast(site, 2, "int32")
    axis, dtype = site.attributes["axis"], site.results[0].dtype
    return site.call("qnn.op.quantize", *operands, axis=axis, out_dtype=dtype)


def _dequantize(site: Site) -> Code:
    if site.types[0].dtype in FLOATS or site.types[2].dtype in FLOATS:
        raise UnsupportedError("Relay's dequantize takes only integers")
    operands = site.x, _cast(site, 1, "float32"), _cast(site, 2, "int32")
    real = site.call("qnn.op.dequantize", *operands, axis=site.attributes["axis"])
    dtype = site.results[0].dtype
    return real if dtype == "float32" else site.call("cast", real, dtype)


def _family(pattern: str, rule: Rule) -> dict[str, Rule]:
    return {name: rule for name in OPERATORS if name.startswith(pattern)}


RULES: dict[str, Rule] = {
    "astype": _renamed("cast"),
    "clip": _renamed("clip", min="a_min", max="a_max"),
    "square": lambda site: _gated(site, site.x),
    **dict.fromkeys(("call", "if", "call_tir_inplace"), _without),
    "dynamic_strided_slice": _slice,
    "layout_transform": _layout_transform,
    "nn.pixel_shuffle": _pixel_shuffle,
    "nn.cross_entropy_with_logits": _cross_entropy,
    "quantize": _quantize,
    "dequantize": _dequantize,
    "bucketize": lambda site: site.call(
        "searchsorted", *site.operands[::-1], site.attributes["right"], site.results[0].dtype
    ),
    "match_cast": lambda site: site.call("copy", site.x),
    "tuple": lambda site: nested(
        site.operands, site.attributes["nesting"], lambda items: site.call("Tuple", items)
    ),
    **dict.fromkeys(("symbolic_reshape", "dynamic_reshape"), _to_result_shape),
    **dict.fromkeys(("symbolic_broadcast_to", "dynamic_broadcast_to"), _to_result_shape),
    "arange": _arange,
    "size_greater": _size_greater,
    "shape_of": lambda site: site.call("shape_of", site.x, "int64"),
    "zeros_like": _filled,
    "ones_like": _filled,
    "sort": _sorter,
    "argsort": _sorter,
    "topk": _top,
    "one_hot": _one_hot,
    "gather_elements": lambda site: site.call(
        "gather", site.x, site.attributes["axis"], site.operands[1]
    ),
    "gather_nd": lambda site: site.call(site.op, site.x, _coordinates_first(site), **site.changed),
    "scatter_nd": _scatter_nd,
    "index_tensor": lambda site: site.call("adv_index", site.operands),
    "meshgrid": lambda site: site.call(site.op, site.operands, **site.changed),
    "einsum": lambda site: site.call(site.op, site.operands, site.attributes["subscripts"]),
    "nn.dropout": lambda site: f"[{site.direct()}, {site.call('ones_like', site.x)}]",
    "nn.relu6": lambda site: site.call("clip", site.x, 0.0, 6.0),
    "nn.leakyrelu": _renamed("nn.leaky_relu"),
    "nn.prelu": _prelu,
    "nn.silu": lambda site: _gated(site, site.call("sigmoid", site.x)),
    "nn.gelu": _gelu,
    "nn.softplus": _softplus,
    "argmax": _position,
    "argmin": _position,
    "reshape": lambda site: _reshape(site, site.x, site.results[0].shape),
    "flatten": lambda site: _reshape(site, site.x, site.results[0].shape),
    "permute_dims": _renamed("transpose"),
    "expand_dims": _expand_dims,
    "flip": _renamed("reverse"),
    "tile": _renamed("tile", repeats="reps"),
    "repeat": _repeat,
    "concat": lambda site: site.call("concatenate", site.operands, site.attributes["axis"]),
    "stack": lambda site: site.call("stack", site.operands, site.attributes["axis"]),
    "strided_slice": _slice,
    "split": _split,
    "nn.pad": _pad,
    "take": _renamed("take"),
    "tril": _triangle(upper=False),
    "triu": _triangle(upper=True),
    "matmul": _matmul,
    "nn.dense": _dense,
    "nn.batch_norm": _batch_norm,
    "nn.layer_norm": _layer_norm,
    "nn.instance_norm": _channel_norm,
    "nn.group_norm": _channel_norm,
    **_family("nn.conv", _convolution),
    **_family("nn.max_pool", _pool),
    **_family("nn.avg_pool", _pool),
    **{name: _renamed(name) for name in ("image.resize2d", "image.resize3d")},
}
