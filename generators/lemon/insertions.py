"""The layers and blocks that LEMON can insert without changing a tensor's shape."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...frontends.keras.layer_operators import layer_weight
from ...graph.tensors import Shape

_WINDOW = 3
_MAX_BLOCK_SAMPLE = 10_000
_RECURRENT_UNITS = 50

# The name of a Keras layer class and its arguments.
Recipe = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Site:
    sample: Shape
    data_format: str

    @property
    def rank(self) -> int:
        return len(self.sample) + 1

    @property
    def channel_axis(self) -> int:
        return 1 if self.data_format == "channels_first" else self.rank - 1

    @property
    def channels(self) -> int:
        return self.sample[self.channel_axis - 1]

    @property
    def spatial_axes(self) -> list[int]:
        return [axis for axis in range(1, self.rank) if axis != self.channel_axis]

    def is_image(self, dimensions: int, smallest: int = 1) -> bool:
        sizes = [self.sample[axis - 1] for axis in self.spatial_axes]
        return len(sizes) == dimensions and min(sizes) >= smallest


@dataclass(frozen=True)
class Insertion:
    fits: Callable[[Site], bool]
    recipes: Callable[[str, Site], Sequence[Recipe]]


Pool = Mapping[str, Insertion]


def _anywhere(arguments: Callable[[Site], dict[str, Any]], keras_class: str = "") -> Insertion:
    return Insertion(lambda site: True, lambda kind, site: [(keras_class or kind, arguments(site))])


def _same_window(kind: str, site: Site) -> list[Recipe]:
    arguments: dict[str, Any] = {"strides": 1, "padding": "same", "data_format": site.data_format}
    arguments["pool_size" if "Pooling" in kind else "kernel_size"] = _WINDOW
    if kind.startswith(("Conv", "Separable")):
        arguments["filters"] = site.channels
    return [(kind, arguments)]


def _restored(arguments: dict[str, Any], kind: str, site: Site) -> list[Recipe]:
    """The layer, then Dense and Reshape back to the site's shape."""
    if kind.endswith(("2D", "3D")) or kind.startswith("Global"):
        arguments = {**arguments, "data_format": site.data_format}
    is_flat = kind.startswith("Global") or kind in ("Flatten", "SimpleRNN", "GRU", "LSTM")
    return [
        (kind, arguments),
        *([] if is_flat else [("Flatten", _PLAIN)]),
        ("Dense", {"units": math.prod(site.sample)}),
        ("Reshape", {"target_shape": site.sample}),
    ]


def _padded_convolution(kind: str, site: Site) -> list[Recipe]:
    # Keras pads sequences only channels-last.
    layout = {} if site.rank == 3 else {"data_format": site.data_format}
    filters = site.channels if layout else site.sample[-1]
    return [
        (kind, {"padding": 1, **layout}),
        (f"Conv{site.rank - 2}D", {"filters": filters, "kernel_size": _WINDOW, **_PLAIN, **layout}),
    ]


def _conv_lstm(kind: str, site: Site) -> list[Recipe]:
    arguments = {"filters": site.sample[-1], "kernel_size": 1, "return_sequences": True}
    return [(kind, {**arguments, **_PLAIN})]


def _images(
    name: str,
    dimensions: Sequence[int],
    recipes: Callable[[str, Site], Sequence[Recipe]],
    smallest: int = 1,
) -> Pool:
    return {
        name.format(count): Insertion(
            partial(Site.is_image, dimensions=count, smallest=smallest), recipes
        )
        for count in dimensions
    }


def _block(rank: int, **arguments: Any) -> Insertion:
    return Insertion(lambda site: site.rank == rank, partial(_restored, arguments))


_PLAIN = {"data_format": "channels_last"}
_LAYERS: Pool = {
    "Dense": Insertion(
        lambda site: site.rank == 2, lambda kind, site: [(kind, {"units": site.channels})]
    ),
    **_images("Conv{}D", (1, 2, 3), _same_window, _WINDOW),
    **_images("SeparableConv{}D", (2,), _same_window, _WINDOW),
    **_images("DepthwiseConv{}D", (2,), _same_window, _WINDOW),
    **_images("Conv{}DTranspose", (2, 3), _same_window, _WINDOW),
    **_images("MaxPooling{}D", (1, 2, 3), _same_window, _WINDOW),
    **_images("AveragePooling{}D", (1, 2, 3), _same_window, _WINDOW),
    "BatchNormalization": _anywhere(lambda site: {"axis": site.channel_axis}),
    "LeakyReLU": _anywhere(lambda site: {}),
    "PReLU": _anywhere(lambda site: {"shared_axes": site.spatial_axes or None}),
    "Softmax": _anywhere(lambda site: {"axis": site.channel_axis}),
    "CappedReLU": _anywhere(lambda site: {"max_value": 1.0}, "ReLU"),
}
_BLOCKS: Pool = {
    "Flatten": Insertion(lambda site: site.rank >= 4, partial(_restored, _PLAIN)),
    **_images("Cropping{}D", (2, 3), partial(_restored, {"cropping": 1}), smallest=3),
    **_images("UpSampling{}D", (2, 3), partial(_restored, {"size": 2})),
    **_images("GlobalMaxPooling{}D", (1, 2, 3), partial(_restored, {})),
    **_images("GlobalAveragePooling{}D", (1, 2, 3), partial(_restored, {})),
    **_images("ZeroPadding{}D", (2, 3), _padded_convolution),
}
_UPSTREAM_LAYERS: Pool = {
    **_LAYERS,
    **_images("SeparableConv{}D", (1,), _same_window, _WINDOW),
    "ELU": _anywhere(lambda site: {}),
    "ThresholdedReLU": _anywhere(lambda site: {"threshold": 1.0}, "ReLU"),
}
_UPSTREAM_BLOCKS: Pool = {
    **_BLOCKS,
    "RepeatVector": _block(2, n=3),
    "Cropping1D": Insertion(
        lambda site: site.rank == 3 and site.sample[0] > 2, partial(_restored, {"cropping": 1})
    ),
    "UpSampling1D": _block(3, size=2),
    **_images("ZeroPadding{}D", (1,), _padded_convolution),
    **dict.fromkeys(("SimpleRNN", "GRU", "LSTM"), _block(3, units=_RECURRENT_UNITS)),
    "ConvLSTM2D": Insertion(lambda site: site.rank == 5, _conv_lstm),
}
POOLS = {"gencog": (_LAYERS, _BLOCKS), "upstream": (_UPSTREAM_LAYERS, _UPSTREAM_BLOCKS)}


class Insertions:
    """What LA (`layers`) and MLA (`blocks`) choose from, restricted to the weighted operators."""

    def __init__(self, pool: str, operator_weights: Mapping[str, float] | None) -> None:
        layers, self.blocks = POOLS[pool]
        self.operator_weights = operator_weights
        self.layers = dict(layers)
        if not layer_weight("CappedReLU", operator_weights):
            # The shared operators have no clip; GenCoG's importer dropped the cap.
            self.layers["ReLU"] = _anywhere(lambda site: {})

    def fitting(self, site: Site, *, block: bool) -> list[tuple[Sequence[Recipe], float]]:
        """Each insertion that may follow `site`, with its weight."""
        if block and math.prod(site.sample) > _MAX_BLOCK_SAMPLE:
            return []
        return [
            (insertion.recipes(kind, site), weight)
            for kind, insertion in (self.blocks if block else self.layers).items()
            if insertion.fits(site) and (weight := layer_weight(kind, self.operator_weights))
        ]
