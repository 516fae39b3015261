"""One entry of the operator table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..bounded import Bounded
from ..errors import InvalidGraphError, describe_unknown, require
from ..tensors import DTYPES, FLOAT8, TensorType
from .attributes import REQUIRED, Attribute, Attributes
from .sampling import Proposal, Sampler

MAXIMUM_RANK = 8
ANY_RANK = range(MAXIMUM_RANK + 1)


def ranks_from(lowest: int) -> range:
    return range(lowest, MAXIMUM_RANK + 1)


@dataclass(frozen=True, kw_only=True)
class Operator:
    """`infer` and `reference` take the complete attributes, then the operands.

    `dtypes` and `ranks` are those of the first operand. Given its type, `sample` proposes the other
    operands and the attributes; a proposal may still fail `infer`, and is then drawn again.
    """

    name: str
    infer: Callable[..., TensorType | tuple[TensorType, ...]]
    reference: Callable[..., Bounded | tuple[Bounded, ...]]
    sample: Callable[[Sampler, TensorType], Proposal] = lambda sampler, first: Proposal()
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    arity: int | None = 1  # None: one or more
    dtypes: Sequence[str] = DTYPES
    ranks: Sequence[int] = ANY_RANK
    symbolic: bool = True  # whether its operands may have symbolic dimensions
    takes_float8: bool = False  # in any operand

    def complete(self, given: Attributes) -> dict[str, Any]:
        for name in given:
            if name not in self.attributes:
                raise InvalidGraphError(describe_unknown("attribute", name, self.attributes))
        complete = {}
        for name, attribute in self.attributes.items():
            value = given.get(name, attribute.default)
            require(value is not REQUIRED, f"attribute {name!r} is required")
            try:
                complete[name] = attribute.kind(value)
            except InvalidGraphError as error:
                raise InvalidGraphError(f"attribute {name!r}: {error}") from None
        return complete

    def result_types(
        self, operands: Sequence[TensorType], attributes: Attributes
    ) -> tuple[TensorType, ...]:
        if not operands or self.arity not in (None, len(operands)):
            raise InvalidGraphError(f"takes {self.arity or 'some'} inputs, not {len(operands)}")
        first = operands[0]
        if first.dtype not in self.dtypes:
            raise InvalidGraphError(f"takes {', '.join(self.dtypes)}, not {first.dtype}")
        if not self.takes_float8 and any(each.dtype in FLOAT8 for each in operands):
            raise InvalidGraphError("takes no float8; add an astype")
        if first.rank not in self.ranks:
            raise InvalidGraphError(f"takes a rank in {list(self.ranks)}, not {first}")
        results = self.infer(attributes, *operands)
        return results if isinstance(results, tuple) else (results,)


def unchanged(attributes: Attributes, first: TensorType) -> TensorType:
    return first


def common_dtype(*operands: TensorType) -> str:
    if any(each.dtype != operands[0].dtype for each in operands):
        raise InvalidGraphError(f"dtypes differ: {', '.join(map(str, operands))}; add an astype")
    return operands[0].dtype


def require_shape(role: str, operand: TensorType, shape: Sequence[int]) -> None:
    require(operand.shape == tuple(shape), f"{role} needs shape {list(shape)}, not {operand}")
