"""What every layer's lowering works with."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import InvalidGraphError
from ...graph.tensors import DTYPES, FLOATS, TensorType
from .runtime import import_keras
from .trace import is_built_in, trace
from .weights import Arrange, Weight, WeightSource

# Called as `rule(lowering, layer, *arguments of the layer's call)`.
Rule = Callable[..., Value | list[Value]]


class Lowering(GraphBuilder):
    """A builder that also knows Keras's layers, operations and weights."""

    def __init__(
        self, layers: Mapping[str, Rule], operations: Mapping[str, Rule], weights: WeightSource
    ) -> None:
        super().__init__()
        self._layers = layers
        self._operations = operations
        self._source = weights
        self._weights: dict[tuple[int, int, str], Value] = {}
        # For each tensor that indexes a table, the length of the shortest such table.
        self.index_bounds: dict[str, int] = {}

    def call(self, layer: Any, *args: Any, **kwargs: Any) -> list[Value]:
        """Lowers one call of a layer, a model or a `keras.ops` operation."""
        keras = import_keras()
        if isinstance(layer, keras.Model):
            return trace(layer, keras.tree.flatten(args), self.call)
        kind = type(layer).__name__
        is_layer = isinstance(layer, keras.Layer)
        title = f"Keras {'layer' if is_layer else 'operation'} {kind} ({layer.name!r})"
        rule = (self._layers if is_layer else self._operations).get(kind)
        if rule is None or not is_built_in(type(layer)):
            raise InvalidGraphError(f"the {title} is unsupported")
        try:
            if is_layer:
                _require_plain_weights(layer)
                args, kwargs = keras.tree.map_structure(
                    lambda argument: self._autocast(layer, argument), (args, kwargs)
                )
            results = rule(self, layer, *args, **kwargs)
        except InvalidGraphError as error:
            raise InvalidGraphError(f"{title}: {error}") from None
        return results if isinstance(results, list) else [results]

    def _autocast(self, layer: Any, argument: Any) -> Any:
        is_float = isinstance(argument, Value) and argument.dtype in FLOATS
        # An embedding's indices would not survive a narrower float.
        if is_float and type(layer).__name__ != "Embedding":
            return self.cast(argument, layer.compute_dtype)
        return argument

    def weight(
        self,
        variable: Any,
        dtype: str,
        arrange: Arrange = np.asarray,
        *,
        unit_axis: int = 0,
        part: int = 0,
    ) -> Value:
        """The constant for a variable: one, however often its layer is called."""
        key = id(variable), part, dtype
        if key not in self._weights:
            shape = arrange(np.broadcast_to(False, tuple(variable.shape))).shape
            type_ = TensorType(shape, require_dtype(dtype))
            leaf = self._source(Weight(variable, type_, arrange, unit_axis, part))
            self._weights[key] = self.leaf(leaf, constant=True)
        return self._weights[key]

    def combine(self, op: str, left: Any, right: Any) -> Value:
        """A binary operator, one of whose operands may be a number or an array."""
        dtype = (left if isinstance(left, Value) else right).dtype
        operands = (
            operand if isinstance(operand, Value) else self.constant(operand, dtype)
            for operand in (left, right)
        )
        return self.apply(op, *operands)

    def cast(self, x: Value, dtype: str) -> Value:
        return x if x.dtype == dtype else self.apply("astype", x, dtype=require_dtype(dtype))

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        """No vertex if the shape is already right. The same holds for `permute`."""
        return x if x.shape == tuple(shape) else self.apply("reshape", x, shape=list(shape))

    def permute(self, x: Value, axes: Sequence[int]) -> Value:
        return x if list(axes) == sorted(axes) else self.apply("permute_dims", x, axes=list(axes))

    def move_axis(self, x: Value, source: int, target: int) -> Value:
        axes = list(range(x.rank))
        axes.insert(target % x.rank, axes.pop(source))
        return self.permute(x, axes)


def require_dtype(dtype: str) -> str:
    # Most of TVM's normalisations and activations lack bfloat16.
    if dtype not in DTYPES or dtype == "bfloat16":
        raise InvalidGraphError(f"the dtype {dtype} is unsupported")
    return dtype


def is_channels_first(layer: Any) -> bool:
    """The one-dimensional reshaping layers have no such option, and are channels-last."""
    return getattr(layer, "data_format", None) == "channels_first"


def channel_axis(layer: Any, x: Value) -> int:
    return 1 if is_channels_first(layer) else x.rank - 1


def spatial_axes(layer: Any, x: Value) -> list[int]:
    return [axis for axis in range(1, x.rank) if axis != channel_axis(layer, x)]


def data_layout(layer: Any, x: Value) -> str:
    spatial = "DHW"[5 - x.rank :]
    return f"NC{spatial}" if is_channels_first(layer) else f"N{spatial}C"


def _require_plain_weights(layer: Any) -> None:
    if getattr(layer, "quantization_mode", None) or getattr(layer, "lora_enabled", False):
        raise InvalidGraphError("quantized and LoRA weights are unsupported")
