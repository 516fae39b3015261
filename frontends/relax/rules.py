"""The operators that are not a direct call of the `relax.op` function of their name."""

from collections.abc import Sequence

from ...graph.nesting import nested
from ...graph.operators import windows
from ...graph.operators.pooling import adaptive_bins
from ...graph.operators.resize import upsampling_as_resize
from ...graph.tensors import FLOATS
from ..writing.source import Code, Rule, Site, UnsupportedError, literal
from .sizes import RULES as SIZE_RULES

__all__ = []  # internal

ON_AND_OFF = ("on_value", "off_value")


def static_type(shape: Sequence[int | Code], dtype: str) -> Code:
    return Code(f"tensor_type({literal(shape)}, {literal(dtype)})")


def tuple_of(items: Sequence[Code]) -> Code:
    return Code(f"relax.Tuple({literal(items)})")


def _tuple(site: Site) -> Code:
    """Inner tuples are bound to variables here, and stand in line in a call."""
    if not site.attributes["nesting"]:
        return tuple_of(site.operands)
    return nested(
        site.operands, site.attributes["nesting"], lambda x: Code(f"builder.emit({tuple_of(x)})")
    )


def _in_place(site: Site) -> Code:
    sign = {"add": "+", "subtract": "-", "multiply": "*"}[site.attributes["update"]]
    arguments = literal([site.operands, site.types[0].dtype, sign, site.attributes["keeps_old"]])
    site.call.needs.add(site.op)
    return Code(f"updated_in_place(builder, {arguments[1:-1]})")


def _dynamic_slice(site: Site) -> Code:
    attributes, shape = site.attributes, site.types[0].shape
    bounds = {"begin": [0] * len(shape), "end": list(shape), "strides": [1] * len(shape)}
    for name, values in bounds.items():
        for axis, value in zip(attributes["axes"], attributes[name] or (), strict=False):
            values[axis] = value
    tensors = (Code(f"relax.const({literal(values)}, 'int64')") for values in bounds.values())
    wanted = static_type(site.results[0].shape, site.results[0].dtype)
    return Code(f"builder.match_cast({site.call(site.op, site.x, *tensors)}, {wanted})")


def _reshape(site: Site) -> Code:
    """To Relax a 0 means "as in the input", so a new one has to be inferred."""
    old, new = site.types[0].shape, site.results[0].shape
    if all(size or old[axis : axis + 1] == (0,) for axis, size in enumerate(new)):
        return site.direct()
    if new.count(0) > 1:
        raise UnsupportedError("Relax cannot reshape to several new empty axes")
    return site.call("reshape", site.x, [size or -1 for size in new])


def _layout_transform(site: Site) -> Code:
    indices, factor = [f"i{at}" for at in range(site.types[0].rank)], site.attributes["factor"]
    tiled = indices[site.attributes["axis"]]
    places = [f"{each} // {factor}" if each == tiled else each for each in indices]
    index_map = Code(f"lambda {', '.join(indices)}: [{', '.join(places)}, {tiled} % {factor}]")
    return site.call(site.op, site.x, index_map, pad_value=0)


def _one_hot(site: Site) -> Code:
    """TVM 0.25 takes no plain numbers here."""
    wrap = "getattr(relax, 'PrimValue', int)"
    values = (Code(f"{wrap}({literal(site.attributes[name])})") for name in ON_AND_OFF)
    return site.call(site.op, site.x, *values, **site.changed_except(*ON_AND_OFF))


def _joined(site: Site) -> Code:
    return site.call(site.op, site.operands, **site.changed)


def _clip(site: Site) -> Code:
    number = float if site.types[0].dtype in FLOATS else int
    return site.call("clip", site.x, number(site.attributes["min"]), number(site.attributes["max"]))


def _dense(site: Site) -> Code:
    weight = site.call("permute_dims", site.operands[1])
    return site.call("matmul", site.x, weight, **site.changed_except("units"))


def _bias_add(site: Site) -> Code:
    rank, bias = site.types[0].rank, site.operands[1]
    trailing = rank - 1 - site.attributes["axis"] % rank
    if trailing:
        size = site.types[1].size and -1  # which fits a symbolic length too
        bias = site.call("reshape", bias, [size] + [1] * trailing)
    return site.call("add", site.x, bias)


def _upsampling(site: Site) -> Code:
    layout, dimensions = site.attributes["layout"], site.types[0].rank - 2
    sizes = windows.relaid(site.types[0].shape, layout, windows.spatial_letters(dimensions))
    keywords = upsampling_as_resize(site.attributes, sizes)
    return site.call(f"image.resize{dimensions}d", site.x, layout=layout, **keywords)


def _adaptive_maximum(site: Site) -> Code:
    layout = site.attributes["layout"]
    out_layout = site.attributes["out_layout"] or layout
    counts = windows.relaid(site.results[0].shape, out_layout, layout)
    axes = windows.permutation(layout, windows.spatial_letters(len(layout) - 2))
    result, whole = site.x, [axis for axis in axes if counts[axis] == 1]
    if whole:
        result = site.call("max", result, axis=whole, keepdims=True)
    for axis in (axis for axis in axes if axis not in whole):
        bins = adaptive_bins(site.types[0].shape[axis], counts[axis])
        # Every bin is filled up with its last member, so that one take gathers them all.
        width = max(map(len, bins))
        members = [[min(each[0] + at, each[-1]) for at in range(width)] for each in bins]
        indices = Code(f"relax.const({members}, 'int64')")
        result = site.call("max", site.call("take", result, indices, axis=axis), axis=[axis + 1])
    if out_layout != layout:
        result = site.call("permute_dims", result, windows.permutation(layout, out_layout))
    return result


RULES: dict[str, Rule] = {
    "concat": _joined,
    "stack": _joined,
    "meshgrid": _joined,
    "einsum": _joined,
    "tuple": _tuple,
    "call_tir_inplace": _in_place,
    **SIZE_RULES,
    "shape_of": lambda site: site.call("shape_to_tensor", site.direct()),
    "index_tensor": lambda site: site.call(site.op, site.x, site.operands[1:]),
    "index_put": lambda site: site.call(
        site.op, site.x, site.operands[1:-1], site.operands[-1], **site.changed
    ),
    "dynamic_strided_slice": _dynamic_slice,
    "layout_transform": _layout_transform,
    "reshape": _reshape,
    "clip": _clip,
    "one_hot": _one_hot,
    "nn.batch_norm": lambda site: site.direct(training=False),
    "nn.dense": _dense,
    "nn.bias_add": _bias_add,
    "nn.upsampling": _upsampling,
    "nn.upsampling3d": _upsampling,
    "nn.adaptive_max_pool1d": _adaptive_maximum,
    "nn.adaptive_max_pool2d": _adaptive_maximum,
    "nn.adaptive_max_pool3d": _adaptive_maximum,
    "nn.global_max_pool2d": _adaptive_maximum,
    "nn.global_avg_pool2d": lambda site: site.direct("nn.adaptive_avg_pool2d", output_size=[1, 1]),
}
