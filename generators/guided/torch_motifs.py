"""Sub-graphs that PyTorch programs spell in ways of their own, or that Inductor rewrites."""

from ...graph.builder import Value
from ...graph.tensors import FLOATS, NUMBERS, SIGNED, Draw
from .draft import Draft
from .growth import Style, add_operator
from .motifs import ACTIVATIONS, Motif

__all__ = []  # internal

ARITHMETIC = (
    *("add", "subtract", "multiply", "divide", "power", "floor_divide", "floor_mod", "mod"),
    *("maximum", "minimum", "less", "greater_equal", "equal"),
)
PROMOTING = (*ARITHMETIC, "sum", "cumsum", "prod", "mean", "sqrt", "rsqrt", "exp", "sigmoid")
PROMOTED = (*SIGNED, "uint8", "bool", *FLOATS)
FROZEN = ["Inductor.freezing"]


def _number(draft: Draft, dtype: str) -> Value:
    numbers = (2, 2, 3, 1, 0, 5) + (-1, -2) * (dtype[0] != "u") + (0.5, 2.5) * (dtype in FLOATS)
    return draft.constant(draft.sampler.choice(numbers), dtype)


def _with_numbers(draft: Draft, _: Style, x: Value) -> None:
    for _step in range(draft.sampler.integer(1, 2)):
        operands = (x, _number(draft, x.dtype))[:: -1 if draft.sampler.coin(0.25) else 1]
        x = draft.apply(draft.sampler.choice(ARITHMETIC), *operands)


def _promotion(draft: Draft, style: Style, x: Value) -> None:
    sampler = draft.sampler
    wide = draft.apply(
        "astype", x, dtype=sampler.choice(["float32", "float32", "int64", *PROMOTED])
    )
    if sampler.coin(0.4) and wide.dtype != "bool":
        draft.apply(sampler.choice(ARITHMETIC), wide, _number(draft, wide.dtype))
    else:
        add_operator(draft, style, sampler.choice(PROMOTING), wide)


def _masked(draft: Draft, _: Style, x: Value) -> None:
    test = draft.apply("greater", x, _number(draft, x.dtype))
    draft.apply("where", test, _number(draft, x.dtype), x)


def _filled(draft: Draft, _: Style, x: Value) -> None:
    draft.apply("add", x, draft.apply("full_like", x, _number(draft, x.dtype)))


def _layer_end(draft: Draft, y: Value, axis: int) -> None:
    sampler = draft.sampler
    if sampler.coin(0.7):
        y = draft.apply("nn.bias_add", y, draft.parameter([y.shape[axis]], y.dtype), axis=axis)
    if sampler.coin(0.3):
        y = draft.apply("add", y, draft.operand(y.shape, y.dtype))
    if sampler.coin(0.7):
        draft.apply(sampler.choice(ACTIVATIONS), y)


def _linear(draft: Draft, _: Style, x: Value) -> None:
    units = draft.sampler.choice([1, 3, 8, 16, 32])
    for _branch in range(draft.sampler.choice([1, 1, 2, 3])):
        weight = draft.parameter([units, x.shape[-1]], x.dtype)
        _layer_end(draft, draft.apply("nn.dense", x, weight), -1)


def _convolution(draft: Draft, _: Style, x: Value) -> None:
    sampler, dimensions = draft.sampler, x.rank - 2
    window, is_transposed = sampler.choice([1, 1, 2, 3]), sampler.coin(0.3)
    channels = (sampler.integer(1, 4), x.shape[1])[:: -1 if is_transposed else 1]
    kernel = draft.parameter([*channels, *[window] * dimensions], x.dtype, draw=Draw(-1, 1))
    op = f"nn.conv{dimensions}d{'_transpose' * is_transposed}"
    attrs = {"strides": sampler.integer(1, 2), "padding": sampler.integer(0, window // 2)}
    _layer_end(draft, draft.apply(op, x, kernel, **attrs), 1)


def _pooling(draft: Draft, _: Style, x: Value) -> None:
    sampler, kind = draft.sampler, draft.sampler.choice(["max", "avg"])
    window = sampler.integer(1, min(3, *x.shape[2:]))
    attrs = {"strides": sampler.integer(1, 3), "padding": sampler.integer(0, window // 2)}
    attrs |= {"ceil_mode": sampler.coin(), "count_include_pad": kind == "avg" and sampler.coin()}
    draft.apply(f"nn.{kind}_pool{x.rank - 2}d", x, pool_size=window, **attrs)


def _interpolation(draft: Draft, _: Style, x: Value) -> None:
    sampler = draft.sampler
    method = sampler.choice(["nearest_neighbor", "linear", "cubic"])
    modes = ["asymmetric"] if method == "nearest_neighbor" else ["half_pixel", "align_corners"]
    size = [2 * each for each in x.shape[2:]] if sampler.coin() else sampler.integers(1, 6, 2)
    attrs = {"coordinate_transformation_mode": sampler.choice(modes), "rounding_method": "floor"}
    draft.apply("image.resize2d", x, size=size, method=method, **attrs)


def _split_and_join(draft: Draft, _: Style, x: Value) -> None:
    sampler, axis = draft.sampler, max(range(x.rank), key=x.shape.__getitem__)
    parts = draft.apply_all("split", x, indices_or_sections=sampler.integer(2, 5), axis=axis)
    if sampler.coin():
        activation = sampler.choice(ACTIVATIONS[:3])
        parts = [draft.apply(activation, each) for each in parts]
    parts = sampler.shuffled(parts) if sampler.coin(0.3) else parts[int(sampler.coin(0.3)) :]
    draft.apply(sampler.choice(["concat", "concat", "stack"]), *parts, axis=axis)


def _two_reductions(draft: Draft, style: Style, x: Value) -> None:
    """Inductor fuses them, and tiles their loops if an operand is transposed."""
    turned = draft.apply("permute_dims", draft.operand(x.shape[::-1], x.dtype, constant=0))
    y = draft.apply("multiply", x, turned)
    for _branch in range(2):
        add_operator(draft, style, draft.sampler.choice(["sum", "max", "min", "argmax", "prod"]), y)


def _long(draft: Draft, style: Style, x: Value) -> None:
    """Kernels have a vectorised loop and a tail, which short axes never both reach."""
    shape = [*draft.sampler.shape(draft.sampler.integer(0, 1)), draft.sampler.integer(17, 140)]
    y = draft.operand(draft.sampler.shuffled(shape), x.dtype, constant=0)
    ops = ("sum", "max", "min", "argmax", "argmin", "prod", "cumsum", "astype", "abs", "flip")
    add_operator(draft, style, draft.sampler.choice((*ops, *ARITHMETIC)), y)


TORCH_MOTIFS = {
    "with numbers": Motif(_with_numbers, [], dtypes=NUMBERS),
    "promotion": Motif(_promotion, [], dtypes=PROMOTED),
    "masked": Motif(_masked, [], dtypes=NUMBERS),
    "filled": Motif(_filled, [], dtypes=NUMBERS),
    "linear layer": Motif(_linear, FROZEN),
    "linear template": Motif(_linear, ["Inductor.gemm_templates"], (2, 3)),
    "convolution layer": Motif(_convolution, FROZEN, (3, 4, 5)),
    "pooling layer": Motif(_pooling, [], (3, 4, 5)),
    "interpolation": Motif(_interpolation, ["Export.partly_decomposed"], (4,)),
    "split and join": Motif(
        _split_and_join, ["Inductor.pre_grad_fusions", "Inductor.post_grad_fusions"]
    ),
    "two reductions": Motif(_two_reductions, [], (2, 3), NUMBERS),
    "long axis": Motif(_long, [], dtypes=PROMOTED),
}
