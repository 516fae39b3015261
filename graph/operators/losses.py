"""Loss functions."""

import numpy as np

from ..arithmetic import divide, multiply, total
from ..bounded import Bounded
from ..errors import require
from ..tensors import FLOATS, Draw, TensorType
from .attributes import Attribute, Attributes, integer, one_of
from .entry import Operator, common_dtype, ranks_from, require_shape
from .gathering import INDICES, checked, require_indices
from .sampling import Proposal, Sampler, operand

REDUCTIONS = ("mean", "sum", "none")


def _sum_of_all(x: Bounded) -> Bounded:
    return total(x.moved(np.ravel), (0,)).moved(np.squeeze)


def _negated(x: Bounded) -> Bounded:
    return Bounded(-x.value, x.error, x.dtype)


def _infer_likelihood(
    attributes: Attributes, x: TensorType, targets: TensorType, weights: TensorType
) -> TensorType:
    require_indices(targets)
    require(x.shape[1], "needs a class")
    require_shape("the targets", targets, [x.shape[0], *x.shape[2:]])
    require_shape("the weights", weights, x.shape[1:2])
    shape = targets.shape if attributes["reduction"] == "none" else ()
    return TensorType(shape, common_dtype(x, weights))


def _likelihood(attributes: Attributes, x: Bounded, targets: Bounded, weights: Bounded) -> Bounded:
    classes = checked(targets, x.value.shape[1])
    counted = classes != attributes["ignore_index"]
    chosen = x.moved(
        lambda v: np.where(counted, np.take_along_axis(v, classes[:, None], 1)[:, 0], 0)
    )
    weights = weights.moved(lambda v: np.where(counted, v[classes], 0))
    losses = _negated(multiply(chosen, weights))
    if attributes["reduction"] == "none":
        return losses
    summed = _sum_of_all(losses)
    return summed if attributes["reduction"] == "sum" else divide(summed, _sum_of_all(weights))


def _sample_likelihood(sampler: Sampler, x: TensorType) -> Proposal:
    draw = Draw(0, max(x.shape[1], 1))
    targets = operand([x.shape[0], *x.shape[2:]], sampler.choice(INDICES), draw)
    attrs = {"reduction": sampler.choice(REDUCTIONS), "ignore_index": sampler.choice([-100, 1])}
    return Proposal([targets, operand(x.shape[1:2], x.dtype, Draw(0.5, 2))], attrs)


def _infer_entropy(_: Attributes, x: TensorType, labels: TensorType) -> TensorType:
    require_shape("the labels", labels, x.shape)
    return TensorType((), common_dtype(x, labels))


def _entropy(_: Attributes, x: Bounded, labels: Bounded) -> Bounded:
    """Despite its name, Relax's operator takes logarithms of probabilities."""
    rows = len(x.value) if x.value.ndim > 1 else 1
    return divide(_negated(_sum_of_all(multiply(x, labels))), Bounded.scalar(rows, x.dtype))


OPERATORS = [
    Operator(
        name="nn.nll_loss",
        attributes={
            "reduction": Attribute(one_of(*REDUCTIONS), "mean"),
            "ignore_index": Attribute(integer, -100),
        },
        arity=3,
        infer=_infer_likelihood,
        reference=_likelihood,
        sample=_sample_likelihood,
        dtypes=FLOATS,
        ranks=ranks_from(2),
    ),
    Operator(
        name="nn.cross_entropy_with_logits",
        arity=2,
        infer=_infer_entropy,
        reference=_entropy,
        sample=lambda _, x: Proposal([operand(x.shape, x.dtype)]),
        dtypes=FLOATS,
        ranks=(1, 2),
    ),
]
