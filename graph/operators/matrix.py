"""Matrix products."""

import numpy as np

from ..arithmetic import multiply
from ..bounded import Bounded, Function, contracted
from ..errors import require
from ..tensors import ANY_FLOATS, FLOAT8, FLOATS, NUMBERS, TensorType
from .attributes import Attribute, Attributes, at_least, one_of, optional
from .binary import broadcast
from .entry import Operator, common_dtype, ranks_from
from .sampling import Proposal, Sampler, operand
from .unary import cast

OUT_DTYPE = Attribute(optional(one_of(*NUMBERS)), None)
# The commonest forms of `einsum`, which the ONNX reader keeps as one node.
SUBSCRIPTS = (
    *("i,i->", "i,j->ji", "i,ij->j", "ij,jk->ik", "ij,ij->i", "ij,kj->ki", "ii,i->i", "ij,k->k"),
    *("bij,bjk->bik", "ijk,jl->lki", "ijk,kj->i", "bhqd,bhkd->bhqk", "ijkl,lk->ij"),
)


def product_dtype(attributes: Attributes, left: TensorType, right: TensorType) -> str:
    dtype = common_dtype(left, right)
    result = attributes["out_dtype"] or dtype
    require(result in FLOATS or dtype not in ANY_FLOATS, f"cannot accumulate {dtype} in {result}")
    return result


def sum_of_products(
    attributes: Attributes, function: Function, left: Bounded, right: Bounded, terms: int
) -> Bounded:
    dtype = attributes["out_dtype"] or left.dtype
    return contracted(function, cast(left, dtype), cast(right, dtype), terms, dtype)


def sample_out_dtype(sampler: Sampler, dtype: str) -> str | None:
    if dtype in FLOAT8:
        return sampler.choice(("float32", "float16"))
    if sampler.coin(0.7):
        return None
    return sampler.choice(FLOATS if dtype in FLOATS else ("int32", "int64"))


def _infer_matmul(attributes: Attributes, left: TensorType, right: TensorType) -> TensorType:
    inner = right.shape[-2:][:1]
    require(left.shape[-1:] == inner, f"cannot multiply {left} by {right}")
    columns = right.shape[-1:] if right.rank > 1 else ()
    shape = (*broadcast(left.shape[:-2], right.shape[:-2]), *left.shape[-2:-1], *columns)
    return TensorType(shape, product_dtype(attributes, left, right))


def _sample_matmul(sampler: Sampler, x: TensorType) -> Proposal:
    shape = x.shape[-1:]
    if sampler.coin(0.75):
        shape = (*sampler.broadcastable(x.shape[:-2]), *shape, *sampler.shape(1))
    return Proposal([operand(shape, x.dtype)], {"out_dtype": sample_out_dtype(sampler, x.dtype)})


def _infer_dense(attributes: Attributes, x: TensorType, weight: TensorType) -> TensorType:
    require(weight.shape[1:] == x.shape[-1:], f"the weight must be [units, {x.shape[-1]}]")
    require(attributes["units"] in (None, weight.shape[0]), f"units does not match {weight}")
    return TensorType((*x.shape[:-1], weight.shape[0]), product_dtype(attributes, x, weight))


def _infer_outer(_: Attributes, left: TensorType, right: TensorType) -> TensorType:
    require(right.rank == 1, f"needs a vector, not {right}")
    return TensorType(left.shape + right.shape, common_dtype(left, right))


OPERATORS = [
    Operator(
        name="outer",
        arity=2,
        infer=_infer_outer,
        reference=lambda _, left, right: multiply(left.moved(lambda v: v[:, None]), right),
        sample=lambda sampler, x: Proposal([operand(sampler.shape(1), x.dtype)]),
        ranks=(1,),
    ),
    Operator(
        name="matmul",
        attributes={"out_dtype": OUT_DTYPE},
        arity=2,
        infer=_infer_matmul,
        reference=lambda attributes, left, right: sum_of_products(
            attributes, np.matmul, left, right, left.value.shape[-1]
        ),
        sample=_sample_matmul,
        dtypes=NUMBERS,
        ranks=ranks_from(1),
    ),
    Operator(
        name="nn.dense",
        attributes={"units": Attribute(optional(at_least(0)), None), "out_dtype": OUT_DTYPE},
        arity=2,
        infer=_infer_dense,
        reference=lambda attributes, x, weight: sum_of_products(
            attributes, lambda x, weight: x @ weight.T, x, weight, x.value.shape[-1]
        ),
        sample=lambda sampler, x: Proposal(
            [operand((*sampler.shape(1), x.shape[-1]), x.dtype)],
            {"out_dtype": sample_out_dtype(sampler, x.dtype)},
        ),
        dtypes=NUMBERS,
        ranks=ranks_from(1),
    ),
]
