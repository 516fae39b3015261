"""Layers and losses."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arithmetic import add, mean, smooth, subtract, variance
from ...bounded import Bounded, magnitude_of, rounded
from ...errors import require
from ...tensors import FLOATS, Draw, TensorType, float_limits
from ..activations import infer_with_vector
from ..attributes import Attribute, Attributes, at_least, flag, integer, one_of, real
from ..binary import broadcast
from ..entry import Operator, common_dtype, ranks_from, require_shape
from ..losses import REDUCTIONS
from ..sampling import Proposal, Sampler, operand
from .steps import apply, scaled

__all__ = []  # internal

WIDE_FLOATS = ("float32", "float64")
REDUCTION = Attribute(one_of(*REDUCTIONS), "mean")


def _added_product(name: str, rank: int) -> Operator:
    """The addend comes last, since the first operand decides the others' shapes."""

    def infer(_: Attributes, left: TensorType, right: TensorType, bias: TensorType) -> TensorType:
        require(
            right.shape[:-1] == (*left.shape[:-2], left.shape[-1]), f"cannot multiply by {right}"
        )
        shape = *left.shape[:-1], right.shape[-1]
        require(broadcast(shape, bias.shape) == shape, f"{bias} is too large")
        return TensorType(shape, common_dtype(left, right, bias))

    def reference(attributes: Attributes, left: Bounded, right: Bounded, bias: Bounded) -> Bounded:
        product = scaled(apply("matmul", left, right), attributes["alpha"])
        # With a beta of 0 the addend is ignored, and so is its NaN.
        result = add(product, scaled(bias, attributes["beta"])) if attributes["beta"] else product
        return result.undefined_where(~np.isfinite(product.value))

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        columns = sampler.shape(1)
        shapes = (*x.shape[:-2], x.shape[-1], *columns), (*x.shape[:-1], *columns)
        attrs = {key: sampler.choice([1, 1, 0, 2, 0.5]) for key in ("alpha", "beta")}
        bias = operand(shapes[1][sampler.integer(0, rank) :], x.dtype)
        return Proposal([operand(shapes[0], x.dtype), bias], attrs)

    return Operator(
        name=f"torch.{name}",
        attributes=dict.fromkeys(("alpha", "beta"), Attribute(real, 1.0)),
        arity=3,
        infer=infer,
        reference=reference,
        sample=sample,
        dtypes=FLOATS,
        ranks=(rank,),
    )


def _loss(name: str, of_difference: Callable[[np.ndarray], np.ndarray]) -> Operator:
    def infer(attributes: Attributes, x: TensorType, target: TensorType) -> TensorType:
        require_shape("the target", target, x.shape)
        shape = x.shape if attributes["reduction"] == "none" else ()
        return TensorType(shape, common_dtype(x, target))

    def reference(attributes: Attributes, x: Bounded, target: Bounded) -> Bounded:
        losses, reduction = smooth(of_difference, subtract(x, target)), attributes["reduction"]
        return losses if reduction == "none" else apply(reduction, losses)

    return Operator(
        name=f"torch.{name}",
        attributes={"reduction": REDUCTION},
        arity=2,
        infer=infer,
        reference=reference,
        sample=lambda sampler, x: Proposal(
            [operand(x.shape, x.dtype)], {"reduction": sampler.choice(REDUCTIONS)}
        ),
        dtypes=FLOATS,
    )


def _infer_entropy(attributes: Attributes, x: TensorType, targets: TensorType) -> TensorType:
    require(targets.dtype == "int64" and x.size, "needs int64 targets, and an element")
    require_shape("the targets", targets, [x.shape[0], *x.shape[2:]])
    return TensorType(targets.shape if attributes["reduction"] == "none" else (), x.dtype)


def _entropy(attributes: Attributes, x: Bounded, targets: Bounded) -> Bounded:
    weights = Bounded.exact(np.ones(x.value.shape[1], x.dtype))
    return apply("nn.nll_loss", apply("nn.log_softmax", x, axis=1), targets, weights, **attributes)


def _sample_entropy(sampler: Sampler, x: TensorType) -> Proposal:
    targets = operand([x.shape[0], *x.shape[2:]], "int64", Draw(0, max(x.shape[1], 1)))
    attrs = {"reduction": sampler.choice(REDUCTIONS), "ignore_index": sampler.choice([-100, 1])}
    return Proposal([targets], attrs)


def _infer_training(_: Attributes, x: TensorType, *vectors: TensorType) -> TensorType:
    require(x.size > x.shape[1], "needs more than one value for each channel")
    return infer_with_vector({"axis": 1}, x, *vectors)


def _training(attributes: Attributes, x: Bounded, *vectors: Bounded) -> Bounded:
    axes = (0, *range(2, x.value.ndim))
    statistics = (each(x, axes).moved(np.ravel) for each in (mean, variance))
    return apply("nn.batch_norm", x, *vectors, *statistics, axis=1, epsilon=attributes["eps"])


def _infer_pool(attributes: Attributes, x: TensorType) -> tuple[TensorType, ...]:
    window, stride = attributes["kernel_size"], attributes["stride"]
    require(x.shape[1] and min(x.shape[2:]) >= window, f"the window does not fit {x}")
    shape = *x.shape[:2], *((size - window) // stride + 1 for size in x.shape[2:])
    return TensorType(shape, x.dtype), TensorType(shape, "int64")


def _pool(attributes: Attributes, x: Bounded) -> tuple[Bounded, ...]:
    size, step = attributes["kernel_size"], attributes["stride"]

    def windows(values: np.ndarray) -> np.ndarray:
        seen = sliding_window_view(values, (size, size), (2, 3))[:, :, ::step, ::step]
        return seen.reshape(*seen.shape[:4], size * size)

    height, width = x.value.shape[2:]
    places = windows(np.broadcast_to(np.arange(height * width).reshape(-1, width), x.value.shape))
    best, values = (apply(name, x.moved(windows), axis=-1) for name in ("argmax", "max"))
    found = np.take_along_axis(places, best.value[..., None], -1)[..., 0]
    return values, Bounded(found, best.error, "int64").undefined_where(np.isnan(values.value))


def _infer_grid(_: Attributes, x: TensorType, theta: TensorType) -> TensorType:
    require_shape("theta", theta, [x.shape[0], 2, 3])
    require(x.size and min(x.shape[2:]) > 1, "needs an image of at least 2 by 2")
    return TensorType((x.shape[0], *x.shape[2:], 2), common_dtype(x, theta))


def _grid(attributes: Attributes, x: Bounded, theta: Bounded) -> Bounded:
    sizes, is_inset = x.value.shape[2:], not attributes["align_corners"]
    lines = (np.linspace(-1, 1, size) * (size - is_inset) / size for size in sizes)
    rows, columns = np.meshgrid(*lines, indexing="ij")
    points = rounded(np.stack([columns, rows, np.ones(sizes)], -1), 0.0, x.dtype, 4.0)
    return apply("matmul", points, theta.moved(lambda v: v.swapaxes(1, 2)[:, None]))


def _infer_sample(_: Attributes, x: TensorType, grid: TensorType) -> TensorType:
    require(x.size and grid.rank == 4, "needs an element, and a grid of rank 4")
    require_shape("the grid", grid, [x.shape[0], *grid.shape[1:3], 2])
    return TensorType((*x.shape[:2], *grid.shape[1:3]), common_dtype(x, grid))


def _sample_at(attributes: Attributes, x: Bounded, grid: Bounded) -> Bounded:
    """Bilinear, so an error in a coordinate moves the result by at most twice the largest value."""
    sizes, corners = np.array(x.value.shape[:1:-1]), attributes["align_corners"]
    is_sure = np.asarray(np.isfinite(grid.value).all(-1) & np.isfinite(x.value).all())
    places = (np.where(is_sure[..., None], grid.value, 0) * (sizes - corners) + sizes - 1) / 2
    if attributes["padding_mode"] == "border":
        places = places.clip(0, sizes - 1)
    batch, value = np.arange(len(x.value))[:, None, None], np.zeros(())
    for offset in itertools.product((0, 1), repeat=2):
        near = np.floor(places) + offset
        weight = ((1 - np.abs(places - near)) * (near >= 0) * (near < sizes)).prod(-1)
        column, row = np.moveaxis(near.clip(0, sizes - 1).astype(int), -1, 0)
        value = value + x.value[batch, :, row, column] * weight[..., None]
    rounding = 4 * float(float_limits(x.dtype).eps) * (1 + magnitude_of(grid.value))
    moved = ((grid.error + rounding) * sizes).sum(-1) * magnitude_of(x.value).max()
    error = np.where(is_sure, moved + x.error.max(), np.inf)[:, None]
    return rounded(np.moveaxis(value, -1, 1), error, x.dtype, magnitude_of(x.value).max())


def _sample_sampling(sampler: Sampler, x: TensorType) -> Proposal:
    grid = operand([x.shape[0], *sampler.shape(2), 2], x.dtype, Draw(-1.3, 1.3))
    attrs = {"padding_mode": sampler.choice(["zeros", "border"]), "align_corners": sampler.coin()}
    return Proposal([grid], attrs)


OPERATORS = [
    _added_product("addmm", 2),
    _added_product("baddbmm", 3),
    _loss("mse_loss", np.square),
    _loss("l1_loss", np.abs),
    _loss("smooth_l1_loss", lambda x: np.where(np.abs(x) < 1, x * x / 2, np.abs(x) - 0.5)),
    Operator(
        name="torch.cross_entropy",
        attributes={"reduction": REDUCTION, "ignore_index": Attribute(integer, -100)},
        arity=2,
        infer=_infer_entropy,
        reference=_entropy,
        sample=_sample_entropy,
        dtypes=FLOATS,
        ranks=ranks_from(2),
    ),
    Operator(
        name="torch.batch_norm_training",
        attributes={"eps": Attribute(real, 1e-5)},
        arity=3,
        infer=_infer_training,
        reference=_training,
        sample=lambda sampler, x: Proposal(
            [operand(x.shape[1:2], x.dtype)] * 2, {"eps": sampler.choice([1e-5, 0.1])}
        ),
        dtypes=FLOATS,
        ranks=ranks_from(2),
    ),
    Operator(
        name="torch.max_pool2d_with_indices",
        attributes=dict.fromkeys(("kernel_size", "stride"), Attribute(at_least(1))),
        infer=_infer_pool,
        reference=_pool,
        sample=lambda sampler, _: Proposal(
            attrs={"kernel_size": sampler.integer(1, 3), "stride": sampler.integer(1, 2)}
        ),
        dtypes=FLOATS,
        ranks=(4,),
    ),
    # The first operand only lends its shape.
    Operator(
        name="torch.affine_grid",
        attributes={"align_corners": Attribute(flag, False)},
        arity=2,
        infer=_infer_grid,
        reference=_grid,
        sample=lambda sampler, x: Proposal(
            [operand([x.shape[0], 2, 3], x.dtype)], {"align_corners": sampler.coin(0.7)}
        ),
        dtypes=WIDE_FLOATS,
        ranks=(4,),
    ),
    Operator(
        name="torch.grid_sample",
        attributes={
            "padding_mode": Attribute(one_of("zeros", "border"), "zeros"),
            "align_corners": Attribute(flag, False),
        },
        arity=2,
        infer=_infer_sample,
        reference=_sample_at,
        sample=_sample_sampling,
        dtypes=WIDE_FLOATS,
        ranks=(4,),
    ),
]
