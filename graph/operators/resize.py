"""Image resizing, and Relay's upsampling, which is a special case of it."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from .. import rounding
from ..bounded import Bounded, magnitude_of, rounded
from ..errors import require
from ..tensors import DTYPES, Shape
from . import windows
from .attributes import Attribute, Attributes, at_least, flag, one_of, real, several
from .entry import Operator
from .sampling import Sampler

# Where output position `at` of `new` lies among `old` input positions.
COORDINATES: dict[str, Callable[[np.ndarray, int, int], np.ndarray]] = {
    "half_pixel": lambda at, old, new: (at + 0.5) * old / new - 0.5,
    "pytorch_half_pixel": lambda at, old, new: ((at + 0.5) * old / new - 0.5) * (new > 1),
    "align_corners": lambda at, old, new: at * (old - 1) / max(new - 1, 1),
    "asymmetric": lambda at, old, new: at * old / new,
}
ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "round": np.round,
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": lambda x: np.floor(x + 1e-5),
    "ceil": lambda x: np.ceil(x - 1e-5),
}
# TVM computes coordinates in float32, whatever the data's dtype.
COORDINATE_ERROR = 2.0**-22


def _nearest(attributes: Attributes, x: Bounded, axis: int, places: np.ndarray) -> Bounded:
    corners = attributes["coordinate_transformation_mode"] == "align_corners"
    method = attributes["rounding_method"] or ("round" if corners else "floor")
    size = x.value.shape[axis]
    slack = COORDINATE_ERROR * size
    below, chosen, above = (
        ROUNDINGS[method](places + shift).clip(0, size - 1).astype(int)
        for shift in (-slack, 0, slack)
    )
    unsure = below != above
    if rounding.current().is_sharp and _is_exact_step(size - corners, len(places) - corners):
        # Plain rounding takes a tie away from zero in older TVMs, and to even in newer ones.
        is_open = (method == "round") & (chosen != above)
        unsure &= (2 * places % 1 != 0) | is_open
    unsure = unsure.reshape((-1,) + (1,) * (x.value.ndim - axis - 1))
    return x.moved(lambda values: values.take(chosen, axis)).undefined_where(unsure)


def _is_exact_step(old: int, new: int) -> bool:
    """Whether float32 holds the step between two outputs, and every coordinate, exactly."""
    denominator = Fraction(old, max(new, 1)).denominator
    return denominator.bit_count() == 1 and old * denominator < 2**22


def _cubic_weights(distance: np.ndarray, alpha: float) -> np.ndarray:
    near = ((alpha + 2) * distance - (alpha + 3)) * distance**2 + 1
    far = alpha * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, far)


def _interpolate(attributes: Attributes, x: Bounded, axis: int, places: np.ndarray) -> Bounded:
    size, cubic = x.value.shape[axis], attributes["method"] == "cubic"
    neighbours = np.floor(places)[:, None] + (np.arange(-1, 3) if cubic else np.arange(2))
    distance = np.abs(places[:, None] - neighbours)
    weights = _cubic_weights(distance, attributes["cubic_alpha"]) if cubic else 1 - distance
    if cubic and attributes["cubic_exclude"]:
        weights = weights * ((neighbours >= 0) & (neighbours < size))
        weights /= weights.sum(1, keepdims=True)

    def gather(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return np.moveaxis(values, axis, -1)[..., positions.clip(0, size - 1).astype(int)]

    # A coordinate that rounds below a whole number draws on one more neighbour, with weight 0.
    reach = np.concatenate([neighbours[:, :1] - 1, neighbours], axis=1)
    unsure = gather(x.undefined | ~np.isfinite(x.value), reach).any(-1)
    magnitude = gather(magnitude_of(x.value), reach).max(-1)
    error = (gather(magnitude_of(x.error), neighbours) * np.abs(weights)).sum(-1)
    error = error + 2 * COORDINATE_ERROR * (size + 4 * cubic) * magnitude
    value = (gather(x.value, neighbours) * weights).sum(-1)
    result = rounded(value, error, x.dtype, weights.shape[1] * magnitude).undefined_where(unsure)
    return result.moved(lambda values: np.moveaxis(values, -1, axis))


def resample(attributes: Attributes, x: Bounded) -> Bounded:
    sample = _nearest if attributes["method"] == "nearest_neighbor" else _interpolate
    locate = COORDINATES[attributes["coordinate_transformation_mode"]]
    for axis, new in enumerate(attributes["size"], start=2):
        x = sample(attributes, x, axis, locate(np.arange(new), x.value.shape[axis], new))
    return x


def _is_nearest(attributes: Attributes) -> bool:
    return attributes["method"] == "nearest_neighbor"


def _resizer(dimensions: int) -> Operator:
    methods = ("nearest_neighbor", "linear", "cubic")
    attributes = {
        "size": Attribute(several(at_least(1), length=dimensions)),
        "method": Attribute(one_of(*methods), "linear"),
        "coordinate_transformation_mode": Attribute(one_of(*COORDINATES), "half_pixel"),
        "rounding_method": Attribute(one_of("", *ROUNDINGS), "round" if dimensions == 2 else ""),
        "cubic_alpha": Attribute(real, -0.75),
        "cubic_exclude": Attribute(at_least(0), 0),
    }

    def sample(sampler: Sampler) -> Attributes:
        return {
            "size": sampler.integers(1, 6, dimensions),
            # A cubic in three dimensions has 64 taps, and takes TVM about a minute.
            "method": sampler.choice(methods if dimensions == 2 else methods[:2]),
            "coordinate_transformation_mode": sampler.choice(list(COORDINATES)),
            "rounding_method": sampler.choice(list(ROUNDINGS)),
        }

    name = f"image.resize{dimensions}d"
    return windows.spatial_operator(
        name,
        dimensions,
        attributes,
        lambda attributes, _: attributes["size"],
        resample,
        sample,
        DTYPES,
        _is_nearest,
    )


def upsampling_as_resize(attributes: Attributes, sizes: Shape) -> dict[str, object]:
    """The attributes of the resize that does what this upsampling does to these spatial sizes."""
    scales = [attributes[f"scale_{letter}"] for letter in "dhw"[-len(sizes) :]]
    require(all(0 < scale <= 1024 for scale in scales), "each scale must be above 0, up to 1024")
    new = tuple(int(size * scale + 0.5) for size, scale in zip(sizes, scales, strict=True))
    require(all(new), "the scale leaves no output")
    corners = "align_corners" if attributes.get("align_corners") else "asymmetric"
    return {
        "size": new,
        "method": attributes["method"].removeprefix("bi").removeprefix("tri"),
        "coordinate_transformation_mode": attributes.get("coordinate_transformation_mode", corners),
        "rounding_method": "",
        "cubic_alpha": -0.5,
        "cubic_exclude": 0,
    }


def _upsampler(name: str, dimensions: int, methods: tuple[str, ...], **mode: Attribute) -> Operator:
    scales = [f"scale_{letter}" for letter in "dhw"[-dimensions:]]
    attributes = {
        **dict.fromkeys(scales, Attribute(real, 1.0)),
        "method": Attribute(one_of(*methods), methods[0]),
        **mode,
    }

    def sizes(attributes: Attributes, old: Shape) -> Shape:
        return several()(upsampling_as_resize(attributes, old)["size"])

    def sample(sampler: Sampler) -> Attributes:
        return {"method": sampler.choice(methods), **{s: sampler.integer(1, 2) for s in scales}}

    return windows.spatial_operator(
        name,
        dimensions,
        attributes,
        sizes,
        lambda attributes, x: resample(upsampling_as_resize(attributes, x.value.shape[2:]), x),
        sample,
        DTYPES,
        _is_nearest,
    )


OPERATORS = [
    _resizer(2),
    _resizer(3),
    _upsampler(
        "nn.upsampling",
        2,
        ("nearest_neighbor", "bilinear", "bicubic"),
        align_corners=Attribute(flag, False),
    ),
    _upsampler(
        "nn.upsampling3d",
        3,
        ("nearest_neighbor", "trilinear"),
        coordinate_transformation_mode=Attribute(one_of(*COORDINATES), "half_pixel"),
    ),
]
