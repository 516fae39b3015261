"""What every layer's lowering works with."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import InvalidGraphError, require
from ...graph.tensors import DTYPES, FLOATS, TensorType
from .runtime import import_keras
from .trace import Tracer, is_built_in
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
        self.batch_reductions = 0  # how many layers so far combine the samples of a batch
        self._scopes: tuple[str | None, ...] = ()

    def call(self, layer: Any, *args: Any, **kwargs: Any) -> list[Value]:
        """Lowers one call of a layer, a model or a `keras.ops` operation."""
        keras = import_keras()
        if isinstance(layer, keras.Model) or not isinstance(layer, keras.Layer):
            return self.call_directly(layer, *args, **kwargs)

        def autocast(x: Any) -> Any:
            if hasattr(x, "__array__"):
                x = self._constant_tensor(x)
            is_cast = layer.autocast and isinstance(x, Value) and x.dtype in FLOATS
            return self.cast(x, layer.compute_dtype) if is_cast else x

        with _naming(layer):
            args, kwargs = keras.tree.map_structure(autocast, (args, kwargs))
        with self.inside(layer):
            return self.call_directly(layer, *args, **kwargs)

    def call_directly(self, layer: Any, *args: Any, **kwargs: Any) -> list[Value]:
        """As Keras's `layer.call`, which leaves out the layer's own automatic casts."""
        keras = import_keras()
        if isinstance(layer, keras.Model):
            tracer = Tracer(self.call, lambda x: x.type, self.inside)
            return keras.tree.flatten(tracer.call(layer, *args, **kwargs))
        rules = self._layers if isinstance(layer, keras.Layer) else self._operations
        rule = rules.get(type(layer).__name__)
        if rule is None or not is_built_in(type(layer)):
            raise InvalidGraphError(f"the {_title(layer)} is unsupported")
        with _naming(layer):
            _require_plain_weights(layer)
            for name in kwargs:
                is_known = name in inspect.signature(rule).parameters
                require(is_known, f"the argument {name} is unsupported")
            results = rule(self, layer, *args, **kwargs)
        return results if isinstance(results, list) else [results]

    def _constant_tensor(self, array: Any) -> Value:
        values = np.asarray(array)
        return self.constant(values, require_dtype(values.dtype.name))

    @contextmanager
    def inside(self, layer: Any) -> Iterator[None]:
        """Follows Keras's autocast scopes, which begin at a layer or model of mixed precision."""
        outer = self._scopes
        if outer or layer.compute_dtype != layer.variable_dtype:
            is_cast = (layer.autocast or not outer) and layer.compute_dtype in FLOATS
            self._scopes = (*outer, layer.compute_dtype if is_cast else None)
        try:
            yield
        finally:
            self._scopes = outer

    def dtype_of(self, variable: Any) -> str:
        """The dtype in which Keras reads this weight here."""
        return (self._scopes[-1] if self._scopes else None) or variable.dtype

    def require_like(self, x: Value, variable: Any) -> None:
        """For the layers that do not promote."""
        dtype = self.dtype_of(variable)
        require(x.dtype == dtype, f"its input is {x.dtype} and its weights are {dtype}; add a cast")

    def axes(self, axis: Any, x: Value) -> list[int]:
        """One axis, several or, for `None`, all, counted from the front."""
        listed = range(x.rank) if axis is None else np.ravel(axis)
        axes = [int(each) % x.rank for each in listed]
        self.batch_reductions += 0 in axes
        return axes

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
        for operand in (left, right):
            if dtype not in FLOATS and not isinstance(operand, Value):
                is_exact = np.array_equal(np.asarray(operand).astype(dtype), operand)
                require(is_exact, f"{operand} is no {dtype}; cast the input to a float first")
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


def require_float(x: Value) -> Value:
    require(x.dtype in FLOATS, f"{x.dtype} input is unsupported; cast it to a float first")
    return x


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


def _title(layer: Any) -> str:
    role = "layer" if isinstance(layer, import_keras().Layer) else "operation"
    return f"Keras {role} {type(layer).__name__} ({layer.name!r})"


@contextmanager
def _naming(layer: Any) -> Iterator[None]:
    try:
        yield
    except InvalidGraphError as error:
        raise InvalidGraphError(f"{_title(layer)}: {error}") from None
    except (AttributeError, TypeError):
        # A Sequential model that takes several tensors makes its weights only when it first runs.
        require(
            getattr(layer, "built", True), f"the {_title(layer)} is unbuilt; run the model once"
        )
        raise
