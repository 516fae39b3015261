"""The values of attributes that can be set without regard to an operator's other operands."""

from collections.abc import Sequence
from typing import Any

from onnx import defs

__all__ = []  # internal

FLAGS = (
    *("keepdims", "select_last_index", "exclusive", "reverse", "largest", "upper", "ceil_mode"),
    *("count_include_pad", "storage_order", "align_corners", "exclude_outside", "antialias"),
    *("detect_negative", "detect_positive", "noop_with_empty_axes", "periodic", "is_causal"),
    *("center_point_box", "linear_before_reset", "input_forget", "interleaved", "transA", "transB"),
    "is_case_sensitive",
)
COORDINATES = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"),
    "output_half_pixel",
)
# By an attribute's name, or by its operator and name.
CHOICES: dict[str, Sequence[Any]] = {
    **dict.fromkeys(FLAGS, (0, 1)),
    **dict.fromkeys(("alpha", "beta", "gamma", "lambd", "bias"), (0.25, 0.5, 1.0, 1.5, 2.0)),
    **dict.fromkeys(("Gemm alpha", "Gemm beta", "LeakyRelu alpha"), (0.0, 0.5, 1.0, 2.0, -1.0)),
    **dict.fromkeys(("Elu alpha", "HardSigmoid alpha"), (0.0, 0.25, 1.0, 2.0, -0.5)),
    "epsilon": (1e-5, 1e-2, 0.5),
    "momentum": (0.5, 0.9),
    "clip": (0.5, 3.0),
    "softcap": (0.0, 2.0),
    "cubic_coeff_a": (-0.5, -0.75),
    "extrapolation_value": (0.0, 10.0),
    "spatial_scale": (0.5, 1.0),
    **dict.fromkeys(("output_height", "output_width"), (1, 2, 3)),
    "sampling_ratio": (0, 1, 2),
    "p": (1, 2, 3),
    "LpNormalization p": (1, 2),
    "LRN size": (1, 2, 3, 4, 5),
    "EyeLike k": (-7, -2, -1, 0, 1, 2, 7),
    **dict.fromkeys(("Shape start", "Shape end"), (-9, -2, -1, 0, 1, 2, 9)),
    "Unique sorted": (0, 1),
    "approximate": ("none", "tanh"),
    "coordinate_transformation_mode": COORDINATES,
    "nearest_mode": ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    "padding_mode": ("zeros", "border", "reflection"),
    "Resize mode": ("nearest", "linear", "cubic"),
    "GridSample mode": ("nearest", "linear", "cubic"),
    "DepthToSpace mode": ("DCR", "CRD"),
    "RoiAlign mode": ("avg", "max"),
    "BitShift direction": ("LEFT", "RIGHT"),
    "NegativeLogLikelihoodLoss reduction": ("none", "sum", "mean"),
    "SoftmaxCrossEntropyLoss reduction": ("none", "sum", "mean"),
}
# Their `axis` may be any of the first operand's.
ANY_AXIS = (
    *("Softmax", "LogSoftmax", "Hardmax", "ArgMax", "ArgMin", "Flatten", "LpNormalization"),
    *("Unique", "OneHot"),
)


def choices_for(schema: defs.OpSchema, name: str, rank: int | None) -> list[Any]:
    """`rank` is that of the first operand, if known."""
    if name == "axis":
        return list(range(-rank, rank)) if rank and schema.name in ANY_AXIS else []
    found = CHOICES.get(f"{schema.name} {name}", CHOICES.get(name, ()))
    return [each for each in found if not isinstance(each, str) or is_named(schema, name, each)]


def is_named(schema: defs.OpSchema, name: str, value: str) -> bool:
    """A schema lists the modes of its version only in its text."""
    words = f"{schema.attributes[name].description} {schema.doc}"
    return value in "".join(x if x.isalnum() or x == "_" else " " for x in words).split()
