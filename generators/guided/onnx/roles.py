"""Which values an operator takes without its result becoming undefined or ill-conditioned."""

from functools import cache

import numpy as np
import onnx
from onnx import defs, helper

from .sketch import Sketch, attributes_of
from .values import DTYPES, is_float

__all__ = []  # internal


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


MOVING = _names("""
    Identity Transpose Reshape Flatten Squeeze Unsqueeze Concat Split Slice Gather GatherElements
    GatherND Expand Tile Pad Where Trilu DepthToSpace SpaceToDepth Compress ReverseSequence Shape
    Size Dropout SequenceConstruct SequenceAt SequenceInsert SequenceErase SequenceLength
    SplitToSequence ConcatFromSequence Optional OptionalGetElement OptionalHasElement CenterCropPad
""")
COMPARING = _names("Equal Less LessOrEqual Greater GreaterOrEqual")
SELECTING = _names("Abs Neg Relu Clip Max Min ReduceMax ReduceMin")
ROUNDING = _names("Floor Ceil Round Sign")
ACTIVATIONS = _names("""
    Sigmoid Tanh LeakyRelu Elu Selu Celu Softplus Softsign HardSigmoid HardSwish Mish Gelu Erf Swish
    Atan Asinh
""")
# Finite operands may give NaN or infinity.
PARTIAL = _names("""
    Log Log1p Sqrt Reciprocal Div Pow Mod Acos Asin Acosh Atanh Exp Expm1 Sinh Cosh Tan ReduceLogSum
""")
UNARY = ACTIVATIONS | ROUNDING | PARTIAL - {"Div", "Pow", "Mod", "ReduceLogSum"}
UNARY |= _names("Abs Neg Relu Sin Cos IsNaN IsInf Not BitwiseNot Identity Shrink ThresholdedRelu")
SUMMING = _names("Add Sub Mul Sum Mean ReduceSum ReduceMean ReduceL1 ReduceSumSquare CumSum PRelu")
# Every implementation gives the same bits.
EXACT = MOVING | COMPARING | SELECTING | ROUNDING | _names("MaxPool GlobalMaxPool TopK")
# A rounding error in an operand stays a rounding error.
SMOOTH = (MOVING | SELECTING | ACTIVATIONS | SUMMING) | _names("""
    Conv ConvTranspose AveragePool GlobalAveragePool GlobalMaxPool LpPool MatMul Gemm Einsum Softmax
    ReduceL2 ReduceLogSumExp BatchNormalization LRN Resize
""")
# The formula that defines them also says what NaN and infinity give.
TOTAL = (MOVING | COMPARING | SELECTING | UNARY | SUMMING | {"Div", "Softmax"}) - {"Shrink"}
# They are defined on tensors without elements.
TAKING_EMPTY = (UNARY | COMPARING | MOVING | SUMMING | {"Div", "Max", "Min", "MatMul"}) - {
    *("ReduceMean", "Pad", "Gather", "GatherElements", "GatherND", "Reshape", "CenterCropPad"),
}
# They admit integers, but ONNX does not say how they round.
INEXACT_ON_INTEGERS = _names("""
    Erf ReduceLogSum ReduceLogSumExp ReduceL2 ReduceMean Resize Upsample GridSample Shrink Col2Im
    QuantizeLinear
""")
# Two equal indices would leave the result undefined.
SCATTERING = _names("Scatter ScatterElements ScatterND MaxUnpool TensorScatter")
WITHOUT_DATA = _names("""
    ConstantOfShape Range OneHot BlackmanWindow HammingWindow HannWindow MelWeightMatrix If Loop
    BitCast Pack Unpack DequantizePacked NonMaxSuppression Multinomial Bernoulli Det Adagrad Adam
    Momentum
""")
# Formal inputs that admit floats, but not any.
PARAMETERS = _names("""
    var input_var roi rois scales ratio x_scale y_scale w_scale a_scale b_scale x_zero_point
    y_zero_point a_zero_point w_zero_point b_zero_point weight weights decay beta attn_mask min max
    constant_value
""")


@cache
def schema_at(op: str, opset: int, domain: str = "") -> defs.OpSchema | None:
    return defs.get_schema(op, opset, domain) if defs.has(op, opset, domain) else None


def schema_of(sketch: Sketch, node: onnx.NodeProto) -> defs.OpSchema | None:
    return schema_at(node.op_type, sketch.opsets.get(node.domain, 0), node.domain)


def formal_input(schema: defs.OpSchema, position: int) -> defs.OpSchema.FormalParameter:
    inputs = schema.inputs
    return inputs[min(position, len(inputs) - 1)]


def admitted(formal: defs.OpSchema.FormalParameter) -> list[str]:
    """Those of `DTYPES` that it takes."""
    types = formal.types
    return [dtype for dtype in DTYPES if _spelling(dtype) in types]


@cache
def _spelling(dtype: str) -> str:
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"


@cache
def _is_data(op: str, opset: int, domain: str, position: int) -> bool:
    schema = schema_at(op, opset, domain)
    if op in WITHOUT_DATA or (position and op in ("Div", "Mod", "Pow", "BitShift")):
        return False
    if schema is None or not position:
        return schema is not None and not domain
    formal = formal_input(schema, position)
    is_like_first = formal.type_str == schema.inputs[0].type_str
    return formal.name not in PARAMETERS and (is_like_first or "float32" in admitted(formal))


def takes_any_values(sketch: Sketch, node: onnx.NodeProto, position: int) -> bool:
    if node.op_type == "Cast":
        target = helper.tensor_dtype_to_np_dtype(attributes_of(node)["to"])
        return target.name in ("float16", "float32", "float64", "bool")
    opset = sketch.opsets.get(node.domain, 0)
    return node.op_type != "CastLike" and _is_data(node.op_type, opset, node.domain, position)


def pinned(sketch: Sketch) -> set[str]:
    """The tensors whose values something relies on: indices, sizes, divisors, and their sources."""
    if not sketch.is_flat:
        return set(sketch.leaves)
    names = set[str]()
    for node in reversed(sketch.nodes):
        is_pinned = not names.isdisjoint(node.output)
        for position, name in enumerate(node.input):
            if is_pinned or not takes_any_values(sketch, node, position):
                names.add(name)
    return names


def data_leaves(sketch: Sketch) -> list[str]:
    fixed, leaves = pinned(sketch), sketch.leaves
    return [
        name for name in leaves if name not in fixed and leaves[name].value.dtype.name in DTYPES
    ]


def operators_after(sketch: Sketch, name: str) -> set[str]:
    reached, operators = {name}, set[str]()
    for node in sketch.nodes:
        if not reached.isdisjoint(node.input):
            reached.update(filter(None, node.output))
            operators.add(node.op_type)
    return operators


def has_special_values(value: np.ndarray) -> bool:
    return is_float(value.dtype) and not np.isfinite(value.astype(float)).all()
