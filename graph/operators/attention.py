"""Scaled dot-product attention, on tensors of [batch, position, head, feature]."""

import math

import numpy as np

from ..arithmetic import add, divide, multiply, smooth, total
from ..bounded import Bounded, contracted
from ..errors import require
from ..tensors import FLOATS, TensorType
from .activations import below_peak, shifted_powers
from .attributes import Attribute, Attributes, at_least, one_of, optional, real
from .binary import broadcast
from .entry import Operator, common_dtype, require_shape
from .sampling import Proposal, Sampler, operand

MASKS = ("TopLeft", "BottomRight")


def _infer(attributes: Attributes, query: TensorType, *others: TensorType) -> TensorType:
    key, value, *bias = others
    require(all(each.rank == 4 for each in others), "every operand needs rank 4")
    (batch, queries, heads, features), keys = query.shape, key.shape[1]
    require_shape("the key", key, [batch, keys, key.shape[2], features])
    require_shape("the value", value, [batch, keys, *value.shape[2:]])
    for shared in (key.shape[2], value.shape[2]):
        divides = shared == heads or (0 < shared < heads and heads % shared == 0)
        require(divides, f"{heads} heads cannot share {shared}")
    require(keys and features, "needs a key and a feature")
    require(attributes["causal_mask"] != "BottomRight" or queries <= keys, "masks a whole row")
    # That is all that TVM's one implementation, through CUTLASS, takes.
    is_causal = attributes["causal_mask"] == "BottomRight"
    require(is_causal or not attributes["window_size"], "a window needs the mask BottomRight")
    scores = batch, heads, queries, keys
    require(broadcast(scores, *(each.shape for each in bias)) == scores, "the bias is too large")
    return TensorType((batch, queries, heads, value.shape[3]), common_dtype(query, *others))


def seen_keys(attributes: Attributes, queries: int, keys: int) -> np.ndarray:
    """Which keys each query sees. A window ends at the last of them."""
    reach = {None: keys, "TopLeft": 0, "BottomRight": keys - queries}[attributes["causal_mask"]]
    seen = np.tri(queries, keys, reach, bool)
    if window := attributes["window_size"]:
        seen &= ~np.tri(queries, keys, reach - min(window, keys), bool)
    return seen


def _by_head(x: Bounded, heads: int) -> Bounded:
    """Neighbouring heads of the query share one of the key or value."""
    x = x.moved(lambda v: v.swapaxes(1, 2))
    own = x.value.shape[1]
    return x if own == heads else x.moved(lambda v: v.repeat(heads // own, 1))


def _attend(attributes: Attributes, *operands: Bounded) -> Bounded:
    query, key, value = (_by_head(each, operands[0].value.shape[2]) for each in operands[:3])
    (queries, features), keys, dtype = query.value.shape[2:], key.value.shape[2], query.dtype
    scores = contracted(lambda q, k: q @ k.swapaxes(2, 3), query, key, features, dtype)
    scale = 1 / math.sqrt(features) if attributes["scale"] is None else attributes["scale"]
    scores = multiply(scores, smooth(lambda v: v, Bounded.scalar(scale, dtype)))
    scores = add(scores, operands[3]) if operands[3:] else scores
    seen = seen_keys(attributes, queries, keys)
    peak = np.where(seen, scores.value, -np.inf).max(-1, keepdims=True)
    powers = shifted_powers(below_peak(scores, peak))
    powers = powers.moved(lambda v: np.where(seen, v, 0))
    result = contracted(np.matmul, divide(powers, total(powers, (3,))), value, keys, dtype)
    # Whether a masked NaN reaches the result depends on the algorithm.
    is_finite = all(np.isfinite(each.value).all() for each in operands)
    return result.moved(lambda v: v.swapaxes(1, 2)).undefined_where(np.bool_(not is_finite))


def _attention(name: str, *, biased: bool) -> Operator:
    def sample(sampler: Sampler, query: TensorType) -> Proposal:
        (batch, queries, heads, features), (keys, made) = query.shape, sampler.shape(2)
        bias = (sampler.choice([1, batch]), heads, queries, keys)
        attrs: dict[str, object] = {
            "scale": sampler.choice([None, sampler.real(0.1, 1)]),
            "causal_mask": sampler.choice([None, *MASKS]),
        }
        divisors = [count for count in range(1, heads) if heads % count == 0]
        shared = sampler.choice(divisors) if divisors and sampler.coin(0.25) else heads
        if attrs["causal_mask"] == "BottomRight" and sampler.coin(0.15):
            attrs["window_size"] = sampler.integer(1, keys)
        shapes = [(batch, keys, shared, features), (batch, keys, shared, made), *[bias] * biased]
        return Proposal([operand(shape, query.dtype) for shape in shapes], attrs)

    return Operator(
        name=name,
        attributes={
            "scale": Attribute(optional(real), None),
            "causal_mask": Attribute(optional(one_of(*MASKS)), None),
            "window_size": Attribute(optional(at_least(1)), None),
        },
        arity=3 + biased,
        infer=_infer,
        reference=_attend,
        sample=sample,
        dtypes=FLOATS,
        ranks=(4,),
    )


OPERATORS = [
    _attention("nn.attention", biased=False),
    _attention("nn.attention_bias", biased=True),
]
