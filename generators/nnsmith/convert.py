"""Converts NNSmith's graphs to ours, reading each operator as its PyTorch back end does."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...frontends.onnx.forms import pad_or_crop, resize
from ...graph.builder import GraphBuilder, Value
from ...graph.model import Graph
from ...graph.tensors import FLOATS, Draw, Leaf, Shape, TensorType


@dataclass(frozen=True)
class _Call:
    """`op` is NNSmith's operator object, with concrete attributes."""

    builder: GraphBuilder
    op: Any
    operands: list[Value]

    @property
    def data(self) -> Value:
        return self.operands[0]

    @property
    def result_shape(self) -> Shape:
        return tuple(self.op.output_like[0].shape)

    def parameter(self, shape: Shape, low: float, high: float) -> Value:
        return self.builder.parameter(shape, self.data.dtype, draw=Draw(low, high))

    def weight_and_bias(self, shape: Shape) -> tuple[Value, Value]:
        bound = math.prod(shape[1:]) ** -0.5  # PyTorch's initial range
        return self.parameter(shape, -bound, bound), self.parameter(shape[:1], -bound, bound)


@dataclass(frozen=True)
class Conversion:
    """`op` is the operator of ours that stands for this class in `ops`."""

    op: str
    build: Callable[[_Call], Value]


def _direct(op: str, attrs: Callable[[_Call], dict[str, Any]] = lambda _: {}) -> Conversion:
    return Conversion(op, lambda call: call.builder.apply(op, *call.operands, **attrs(call)))


def _clip(call: _Call) -> dict[str, Any]:
    bound = 1.5 if call.data.dtype in FLOATS else 1
    return {"min": 0 if call.data.dtype.startswith("uint") else -bound, "max": bound}


def _pool(call: _Call) -> dict[str, Any]:
    op = call.op
    return {
        "pool_size": (op.kernel_h_size, op.kernel_w_size),
        "strides": (op.stride,) * 2,
        "padding": (op.padding,) * 4,
    }


def _slice(call: _Call) -> dict[str, Any]:
    op = call.op
    axis, region = op.extra_attrs["axis"], op.extra_attrs["region"]
    size = call.data.shape[axis]
    begin = op.start if region == "right" else op.start - size
    end = op.end - size if region == "left" and op.end < size else op.end
    return {"axes": [axis], "begin": [begin], "end": [end], "strides": [op.step]}


def _transpose(call: _Call) -> dict[str, Any]:
    first, second = call.op.extra_attrs["dim0"], call.op.extra_attrs["dim1"]
    swapped = {first: second, second: first}
    return {"axes": [swapped.get(axis, axis) for axis in range(call.data.rank)]}


def _log2(call: _Call) -> Value:
    logarithm = call.builder.apply("log", call.data)
    return call.builder.apply(
        "divide", logarithm, call.builder.constant(math.log(2), logarithm.dtype)
    )


def _prelu(call: _Call) -> Value:
    builder, data = call.builder, call.data
    if data.rank == 0:
        data = builder.apply("reshape", data, shape=[1])
    axis = min(1, data.rank - 1)
    slopes = builder.constant(np.full(data.shape[axis], 0.25), data.dtype)
    result = builder.apply("nn.prelu", data, slopes, axis=axis)
    return result if call.data.rank else builder.apply("reshape", result, shape=[])


def _batch_norm(call: _Call) -> Value:
    ranges = [(0.5, 1.5), (-0.5, 0.5)]
    parameters = [call.parameter((call.op.nfeat,), *bounds) for bounds in ranges + ranges[::-1]]
    return call.builder.apply("nn.batch_norm", call.data, *parameters, axis=1)


def _convolution(call: _Call) -> Value:
    op, axes = call.op, call.data.rank - 2
    kernel = (op.kernel_size,) if axes == 1 else (op.kernel_h_size, op.kernel_w_size)
    weight, bias = call.weight_and_bias((op.out_channels, op.in_channels, *kernel))
    result = call.builder.apply(
        f"nn.conv{axes}d",
        call.data,
        weight,
        strides=(op.stride,) * axes,
        padding=(op.padding,) * 2 * axes,
        dilation=(op.dilation,) if axes == 1 else (op.dilation_h, op.dilation_w),
    )
    return call.builder.apply("nn.bias_add", result, bias, axis=1)


def _linear(call: _Call) -> Value:
    builder, data = call.builder, call.data
    weight, bias = call.weight_and_bias((call.op.ofeat, call.op.ifeat))
    if data.rank == 2:
        return builder.apply("add", builder.apply("nn.dense", data, weight), bias)
    rows = builder.apply("reshape", data, shape=[math.prod(data.shape[:-1]), call.op.ifeat])
    product = builder.apply("nn.dense", rows, weight)
    return builder.apply("add", builder.apply("reshape", product, shape=call.result_shape), bias)


def _pad(call: _Call) -> Value:
    # PyTorch lists the last axis first.
    listed, mode = call.op.padding_list, call.op.extra_attrs["type"]
    widths = list(zip(listed[::2], listed[1::2], strict=True))
    widths += [(0, 0)] * (call.data.rank - len(widths))
    attrs = {"pad_value": 0.5} if mode == "constant" else {"pad_mode": mode}
    return pad_or_crop(call.builder, call.data, widths[::-1], **attrs)


def _interpolation(op: str = "image.resize2d", **attrs: str) -> Conversion:
    return Conversion(op, lambda call: resize(call.builder, call.data, call.op.size, **attrs))


_SAME_OPERANDS = {
    **{name: name.lower() for name in ("Abs", "Acos", "Add", "Asin", "Atan", "Ceil", "Cos")},
    **{name: name.lower() for name in ("Equal", "Flatten", "Floor", "Greater", "Less", "Round")},
    **{name: name.lower() for name in ("Sigmoid", "Sin", "Sqrt", "Tan", "Where")},
    **{name: f"logical_{name.lower()}" for name in ("And", "Or", "Xor")},
    **{name: f"nn.{name.lower()}" for name in ("GELU", "LeakyReLU", "ReLU")},
    "Div": "divide",
    "Max": "maximum",
    "Min": "minimum",
    "Mul": "multiply",
    "Neg": "negative",
    "Pow": "power",
    "PTMatMul": "matmul",
    "Sub": "subtract",
}
_ALONG_AXES = {
    "Squeeze": "squeeze",
    **{f"Reduce{name}": name.lower() for name in ("Max", "Mean", "Min", "Prod", "Sum")},
}

# Keyed by the name of NNSmith's class.
CONVERSIONS: dict[str, Conversion] = {
    **{name: _direct(op) for name, op in _SAME_OPERANDS.items()},
    **{
        name: _direct(op, lambda call: {"axis": [call.op.extra_attrs["reduce_dim"]]})
        for name, op in _ALONG_AXES.items()
    },
    **{
        name: _direct(name.lower(), lambda call: {"axis": call.op.extra_attrs["reduce_dim"]})
        for name in ("ArgMax", "ArgMin")
    },
    **{
        name: _direct(name.lower(), lambda call: {"k": call.op.diagonal})
        for name in ("Tril", "Triu")
    },
    **dict.fromkeys(
        (f"Cast{dtype}" for dtype in ("Bool", "F32", "F64", "I32", "I64")),
        _direct("astype", lambda call: {"dtype": call.op.extra_attrs["to"].name}),
    ),
    **dict.fromkeys(
        (f"Concat{count}" for count in range(1, 6)),
        _direct("concat", lambda call: {"axis": call.op.extra_attrs["axis"]}),
    ),
    **dict.fromkeys(
        (f"ExpandLast{count}" for count in range(1, 5)),
        _direct("broadcast_to", lambda call: {"shape": call.result_shape}),
    ),
    **dict.fromkeys(("ConstPad", "ReflectPad", "ReplicatePad"), Conversion("nn.pad", _pad)),
    "AvgPool2d": _direct("nn.avg_pool2d", lambda call: _pool(call) | {"count_include_pad": True}),
    "BatchNorm2d": Conversion("nn.batch_norm", _batch_norm),
    "BicubicInterp": _interpolation(method="cubic"),
    "BilinearInterp": _interpolation(method="linear"),
    "Clip": _direct("clip", _clip),
    "Conv1d": Conversion("nn.conv1d", _convolution),
    "Linear": Conversion("nn.dense", _linear),
    "LinearInterp": _interpolation(method="linear"),
    "Log2": Conversion("log", _log2),
    "MaxPool2d": _direct("nn.max_pool2d", _pool),
    "NCHWConv2d": Conversion("nn.conv2d", _convolution),
    "NearestInterp": _interpolation(
        method="nearest_neighbor",
        coordinate_transformation_mode="asymmetric",
        rounding_method="floor",
    ),
    "PReLU": Conversion("nn.prelu", _prelu),
    "Reshape": _direct("reshape", lambda call: {"shape": call.result_shape}),
    "Slice": _direct("strided_slice", _slice),
    "Softmax": _direct("nn.softmax", lambda call: {"axis": call.op.dim}),
    "Transpose": _direct("permute_dims", _transpose),
    "TrilinearInterp": _interpolation("image.resize3d", method="linear"),
}


def convert_graph(source: Any) -> Graph:
    """`source` is a concrete `nnsmith.gir.GraphIR`."""
    builder = GraphBuilder()
    values: dict[str, Value] = {}
    for instruction in source.insts:
        op, name = instruction.iexpr.op, instruction.retval()
        kind, tensor = type(op).__name__, source.vars[name]
        expected = TensorType(tuple(tensor.shape), tensor.dtype.name)
        if kind in ("Input", "Constant"):
            values[name] = builder.leaf(Leaf(expected), constant=kind == "Constant")
            continue
        call = _Call(builder, op, [values[operand] for operand in instruction.iexpr.args])
        values[name] = CONVERSIONS[kind].build(call)
        assert values[name].type == expected, f"{kind} gave {values[name].type}, not {expected}"
    return builder.build()
