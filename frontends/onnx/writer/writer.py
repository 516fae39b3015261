"""Adds ONNX nodes and constants, with the choices that every operator has in common."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ....graph.bounded import Bounded
from ....graph.tensors import ANY_FLOATS, FLOAT8, IEEE_FLOATS, Shape
from ...writing.choices import Chooser, random_for
from ...writing.source import UnsupportedError
from .schemas import DTYPE_NAMES, ELEMENT_TYPES, Schema, schema_of
from .steps import Body, Step, Value
from .style import Style

__all__ = []  # internal

# For an operator that does not take a dtype: those that hold all its values, best first.
CARRIERS = {
    "bool": ("uint8", "int32", "int64", "float32"),
    "int8": ("int32", "int64"),
    "int16": ("int32", "int64"),
    "int32": ("int64",),
    "uint8": ("uint32", "int32", "int64"),
    "uint16": ("uint32", "int32", "int64"),
    "uint32": ("int64",),
    "float16": ("float32",),
    "bfloat16": ("float32",),
    **dict.fromkeys(FLOAT8, ("float32", "float16")),
}
DTYPES_SINCE = {"bfloat16": 13, **dict.fromkeys(FLOAT8, 19)}
# These hold the integers below a bound.
PARTIAL_CARRIERS = {"int64": 2.0**63, "float32": 2.0**24, "float64": 2.0**53}
SELDOM_IMPLEMENTED = ("bfloat16", "int8", "int16", *FLOAT8)
NEVER_WIDENED = ("Cast", "CastLike", "Identity", "QuantizeLinear", "DequantizeLinear")
LISTED_CONSTANTS = {"int64": "value_int", "float32": "value_float"}
LARGEST_LISTED = 64
NEGATIVE_AXES_SINCE = 11

Result = tuple[Shape, str]


class OpsetTooOldError(Exception):
    def __init__(self, opset: int, what: str) -> None:
        super().__init__(f"{what} needs opset {opset}")
        self.opset = opset


class Writer(Chooser):
    def __init__(self, seed: int, style: Style, opset: int, newest_opset: int) -> None:
        super().__init__(style.oddity, random_for(seed, "model"))
        self.style, self.opset, self.newest_opset = style, opset, newest_opset
        self.steps: list[Step] = []
        self.initialisers: dict[str, np.ndarray] = {}
        self.run_time: dict[Value, np.ndarray] = {}
        self.functions: dict[str, Body] = {}
        self.extras: list[tuple[Value, Bounded]] = []
        self.depth = 0  # of branches and functions
        self.magnitude: Callable[[], float] = float  # the largest number at the current node
        self._count = 0

    def fresh(self, stem: str, shape: Sequence[int], dtype: str) -> Value:
        self._count += 1
        return Value(f"{stem.lower()}_{self._count}", tuple(shape), dtype)

    @contextmanager
    def scope(self) -> Iterator[list[Step]]:
        outer, self.steps = self.steps, []
        self.depth += 1
        yield self.steps
        self.steps = outer
        self.depth -= 1

    def has(self, operator: str) -> bool:
        return schema_of(operator, self.opset) is not None

    def need(self, opset: int, what: str) -> None:
        if self.opset < opset:
            raise OpsetTooOldError(opset, what)

    def need_dtype(self, dtype: str) -> None:
        self.need(DTYPES_SINCE.get(dtype, 0), dtype)

    def wants_extra(self, weight: float = 1.0) -> bool:
        """Whether to add an output that the graph lacks. Only the main graph can give one."""
        return self.odd(weight) and not self.depth

    def axis(self, axis: int, rank: int) -> int:
        """Counted from either end."""
        axis %= rank
        from_end = self.coin(0.6) if axis == rank - 1 else self.odd()
        return axis - rank if from_end and self.opset >= NEGATIVE_AXES_SINCE else axis

    def add(
        self,
        operator: str,
        *inputs: Value | None,
        shape: Sequence[int] | None = None,
        result: str | None = None,
        **attributes: Any,
    ) -> Value:
        """One result. By default it has the inputs' broadcast shape and the first one's dtype."""
        if shape is None:
            shapes = {each.shape for each in inputs if each and each.shape}
            shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else max(shapes, default=())
        dtype = result or next(each.dtype for each in inputs if each)
        return self.add_all(operator, inputs, [(tuple(shape), dtype)], **attributes)[0]

    def add_all(
        self,
        operator: str,
        inputs: Sequence[Value | None],
        results: Sequence[Result | None],
        **attributes: Any,
    ) -> list[Value]:
        """Casts around the operator if it does not take a dtype. `None` leaves a thing out."""
        schema = schema_of(operator, self.opset) or self._later(operator, lambda _: True, operator)
        names, carried = [], dict[str, str]()
        for at, value in enumerate(inputs):
            if value:
                variable = schema.inputs[min(at, len(schema.inputs) - 1)]
                dtype = self._carrier(operator, schema, variable, at, value.dtype)
                if dtype != value.dtype:
                    carried[variable], value = dtype, self.cast(value, dtype)
            names.append(value.name if value else "")
        while len(names) > schema.required_inputs and not names[-1]:
            names.pop()
        if not schema.is_variadic and len(names) < len(schema.inputs) and self.odd(0.3):
            names.append("")
        made = []
        for at, result in enumerate(results):
            dtype = carried.get(schema.outputs[min(at, len(schema.outputs) - 1)])
            made.append(self.fresh(operator, result[0], dtype or result[1]) if result else LEFT_OUT)
        self.steps.append(Step(operator, names, made, self._spell(operator, schema, attributes)))
        if not carried:
            return made
        return [self.cast(x, to[1]) if to else x for x, to in zip(made, results, strict=True)]

    def _later(self, operator: str, fits: Callable[[Schema], bool], what: str) -> Any:
        """Asks for the first opset at which the operator fits."""
        for opset in range(self.opset + 1, self.newest_opset + 1):
            if (schema := schema_of(operator, opset)) and fits(schema):
                raise OpsetTooOldError(opset, what)
        if not self.has(operator):
            raise UnsupportedError(f"ONNX has no {what} up to opset {self.newest_opset}")

    def _carrier(self, operator: str, schema: Schema, variable: str, at: int, dtype: str) -> str:
        allowed, carriers = schema.dtypes[variable], CARRIERS.get(dtype, ())
        if dtype in allowed:
            widens = self.style.widens and dtype in SELDOM_IMPLEMENTED
            widens = widens and carriers[0] in allowed and operator not in NEVER_WIDENED
            return carriers[0] if widens else dtype
        for carrier in carriers:
            if carrier in allowed:
                return carrier

        def fits(later: Schema) -> bool:
            taken = later.dtypes[later.inputs[min(at, len(later.inputs) - 1)]]
            return not taken.isdisjoint((dtype, *carriers))

        self._later(operator, fits, f"{operator} on {dtype}")
        for carrier, bound in PARTIAL_CARRIERS.items():
            if carrier in allowed and dtype not in ANY_FLOATS and self.magnitude() < bound:
                return carrier
        raise UnsupportedError(f"ONNX has no {operator} on {dtype}, nor on a dtype that holds it")

    def _spell(self, operator: str, schema: Schema, given: dict[str, Any]) -> dict[str, Any]:
        """Leaves attributes at their defaults out, or writes all of them."""
        attributes = {name: value for name, value in given.items() if value is not None}
        for name in attributes.keys() - schema.attributes.keys():
            self._later(operator, lambda later, name=name: name in later.attributes, name)
            raise UnsupportedError(f"{operator} has no {name} up to opset {self.newest_opset}")
        if not schema.defaults:
            return attributes
        if self.odd():
            return dict(sorted({**schema.defaults, **attributes}.items()))
        return {k: value for k, value in attributes.items() if schema.defaults.get(k) != value}

    def cast(self, x: Value, dtype: str) -> Value:
        return x if x.dtype == dtype else self.convert(x, dtype)

    def convert(self, x: Value, dtype: str) -> Value:
        """A cast, even if it changes nothing."""
        self.need_dtype(x.dtype)
        self.need_dtype(dtype)
        if self.has("CastLike") and self.odd(0.3):
            return self.add("CastLike", x, self.scalar(0, dtype), result=dtype)
        return self.add("Cast", x, result=dtype, to=ELEMENT_TYPES[dtype])

    def stored(self, values: np.ndarray) -> Value:
        """An initialiser or a `Constant` node."""
        dtype = DTYPE_NAMES[values.dtype]
        self.need_dtype(dtype)
        value = self.fresh("constant", values.shape, dtype)
        if not self.coin(self.style.node_share) or (self.opset < 9 and dtype not in IEEE_FLOATS):
            self.initialisers[value.name] = values
            return value
        attributes: dict[str, Any] = {"value": values}
        is_short = values.ndim < 2 and 0 < values.size <= LARGEST_LISTED
        may_list = self.style.lists_constants and self.opset >= 12
        if may_list and dtype in LISTED_CONSTANTS and is_short and self.coin():
            attributes = {LISTED_CONSTANTS[dtype] + "s" * values.ndim: values.tolist()}
        self.steps.append(Step("Constant", (), [value], attributes))
        return value

    def constant(self, values: Any, dtype: str) -> Value:
        """Stored, or left for constant folding to compute."""
        array = np.asarray(values).astype(dtype)
        if not self.odd(0.2):
            return self.stored(array)
        if array.ndim == 1 and len(array) > 1 and self.coin():
            parts = self.stored(array[:1]), self.stored(array[1:])
            return self.add("Concat", *parts, shape=array.shape, axis=0)
        if dtype == "int64" and (array == array.astype("int32")).all() and self.coin():
            return self.cast(self.stored(array.astype("int32")), dtype)
        if dtype in ("float32", "int64") and self.coin(0.7):
            one = self.stored(np.ones((), dtype))
            return self.add(self.pick("Div", "Mul"), self.stored(array), one)
        return self.add("Identity", self.stored(array))

    def scalar(self, number: float, dtype: str) -> Value:
        """For floats, as close to the number as the reference takes an attribute to be."""
        if dtype in ("float16", "bfloat16"):
            return self.constant(np.float32(number), dtype)
        return self.constant(number, dtype)

    def operand(self, values: Any, dtype: str = "int64", *, run_time: bool = False) -> Value:
        """What configures an operator, such as its axes. It may arrive only at run time."""
        if not (run_time or self.coin(self.style.run_time_share)):
            return self.constant(values, dtype)
        array = np.asarray(values).astype(dtype)
        value = self.fresh("operand", array.shape, dtype)
        self.run_time[value] = array
        return value

    def with_number(self, operator: str, x: Value, number: float) -> Value:
        """`x` with a scalar, which stands on either side if the operator commutes."""
        operands = [x, self.scalar(number, x.dtype)]
        swaps = operator in ("Add", "Mul") and self.odd()
        return self.add(operator, *(operands[::-1] if swaps else operands))

    def test(self, operator: str, *inputs: Value, **attributes: Any) -> Value:
        return self.add(operator, *inputs, result="bool", **attributes)

    def where(self, condition: Value, one: Value, other: Value) -> Value:
        return self.add("Where", condition, one, other, result=one.dtype)


LEFT_OUT = Value("", (), "bool")
