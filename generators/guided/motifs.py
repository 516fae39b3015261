"""Sub-graphs that TVM's passes rewrite. Chance varies each, so that some narrowly miss."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...graph.builder import Value
from ...graph.operators.matrix import sample_out_dtype
from ...graph.operators.structure import CALL_KINDS
from ...graph.tensors import FLOATS, NUMBERS, Draw
from .draft import Draft
from .growth import Style, add_operator, pick

ACTIVATIONS = ("nn.relu", "sigmoid", "tanh", "nn.gelu", "nn.silu", "negative")
SIMPLE = ("add", "multiply", "subtract", "maximum", "square", "permute_dims", "sum", "reshape")


@dataclass(frozen=True)
class Motif:
    """`grow` starts from a tensor of one of `ranks` and `dtypes`. `passes` rewrite the result."""

    grow: Callable[[Draft, Style, Value], object]
    passes: Sequence[str]
    ranks: Sequence[int] = (1, 2, 3, 4)
    dtypes: Sequence[str] = FLOATS

    def add_to(self, draft: Draft, style: Style) -> None:
        self.grow(draft, style, pick(draft, style, self.ranks, self.dtypes))


def _chain(draft: Draft, style: Style, x: Value, ops: Sequence[str], most: int) -> Value:
    for _ in range(draft.sampler.integer(1, most)):
        x = add_operator(draft, style, draft.sampler.choice(ops), x)[0]
    return x


def _product(draft: Draft, left: Value, right: Value) -> Value:
    return draft.apply("matmul", left, right, out_dtype=sample_out_dtype(draft.sampler, left.dtype))


def _weight(draft: Draft, x: Value, columns: Sequence[int] | None = None) -> Value:
    columns = draft.sampler.shape(int(draft.sampler.coin(0.8))) if columns is None else columns
    return draft.operand((x.shape[-1], *columns), x.dtype)


def _epilogue(draft: Draft, x: Value, bias: bool, activation: str | None) -> Value:
    x = draft.apply("add", x, draft.operand(x.shape[-1:], x.dtype)) if bias else x
    return draft.apply(activation, x) if activation else x


def _convolution(draft: Draft, style: Style, x: Value) -> Value:
    sampler = draft.sampler
    if sampler.coin(0.3):
        return add_operator(draft, style, "nn.conv2d", x)[0]
    window = sampler.choice([1, 3])
    kernel = draft.operand(
        (sampler.integer(1, 4), x.shape[1], window, window), x.dtype, constant=0.8
    )
    return draft.apply("nn.conv2d", x, kernel, padding=window // 2)


def _convolution_and_norm(draft: Draft, style: Style, x: Value) -> None:
    y = _convolution(draft, style, x)
    axis = 1 if draft.sampler.coin(0.8) else draft.sampler.axis(4)
    vectors = [draft.parameter([y.shape[axis]], y.dtype, draw=Draw(0.5, 2)) for _ in range(4)]
    _epilogue(draft, draft.apply("nn.batch_norm", y, *vectors, axis=axis), False, "nn.relu")


def _convolution_and_any(draft: Draft, style: Style, x: Value) -> None:
    followers = (
        *("nn.max_pool2d", "nn.avg_pool2d", "nn.adaptive_avg_pool2d", "image.resize2d", "concat"),
        *("add", "nn.softmax", "nn.layer_norm", "nn.group_norm", "nn.instance_norm", "nn.rms_norm"),
        *(
            "sum",
            "squeeze",
            "expand_dims",
            "permute_dims",
            "split",
            "strided_slice",
            "tile",
            "flip",
        ),
        *("repeat", "nn.prelu", "nn.pad", "gather_elements", "scatter_elements", "nn.conv2d"),
    )
    _chain(draft, style, _convolution(draft, style, x), followers, 2)


def _parallel_convolutions(draft: Draft, style: Style, x: Value) -> None:
    draft.apply("concat", *(_convolution(draft, style, x) for _ in range(2)), axis=1)


def _parallel_products(draft: Draft, _: Style, x: Value) -> None:
    sampler = draft.sampler
    bias, activation = sampler.coin(), sampler.choice([None, *ACTIVATIONS])
    rank = int(sampler.coin(0.8))
    for _branch in range(sampler.integer(2, 3)):
        product = _product(draft, x, _weight(draft, x, sampler.shape(rank)))
        _epilogue(draft, product, bias and sampler.coin(0.9), activation)


def _product_of_sum(draft: Draft, _: Style, x: Value) -> None:
    first = _weight(draft, x)
    second = draft.operand(first.shape if draft.sampler.coin(0.8) else first.shape[-1:], x.dtype)
    _product(draft, x, draft.apply("add", first, second))


def _product_chain(draft: Draft, _: Style, x: Value) -> None:
    first = _weight(draft, x, draft.sampler.shape(1))
    second = _weight(draft, first)
    if draft.sampler.coin():
        _product(draft, _product(draft, x, first), second)
    else:
        _product(draft, x, draft.apply("matmul", first, second))


def _transposed_product(draft: Draft, _: Style, x: Value) -> None:
    sampler = draft.sampler
    weights = [
        draft.operand((n, x.shape[-1]), x.dtype) for n in sampler.shape(sampler.integer(1, 3))
    ]
    turned = [draft.apply("permute_dims", each) for each in weights]
    _product(draft, x, draft.apply("concat", *turned, axis=-1) if turned[1:] else turned[0])


def _product_of_taken(draft: Draft, _: Style, x: Value) -> None:
    table = _weight(draft, x, draft.sampler.shape(1))
    indices = draft.input(draft.sampler.shape(1), "int32", draw=Draw(0, table.shape[1]))
    _product(draft, x, draft.apply("take", table, indices, axis=1))


def _attention(draft: Draft, _: Style, x: Value) -> None:
    keys, values = (draft.operand(x.shape, x.dtype, constant=0.2) for _ in range(2))
    axes = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    scores = draft.apply("matmul", x, draft.apply("permute_dims", keys, axes=axes))
    scaled = draft.apply("divide", scores, draft.constant(math.sqrt(x.shape[-1] + 1), x.dtype))
    draft.apply("matmul", draft.apply("nn.softmax", scaled), values)


def _common_subexpression(draft: Draft, style: Style, x: Value) -> None:
    first = _chain(draft, style, x, SIMPLE, 1)
    node = draft.nodes[-1]
    operands = [draft.value(name) for name in node.inputs]
    operands = operands if draft.sampler.coin(0.7) else operands[::-1]
    draft.apply("subtract", first, draft.apply(node.op, *operands, **node.attrs))


def _foldable(draft: Draft, style: Style, x: Value) -> None:
    constant = draft.parameter(x.shape, x.dtype)
    constant = draft.apply(draft.sampler.choice(["add", "multiply"]), constant, constant)
    neutral = draft.constant(draft.sampler.choice([0, 1, 2]), x.dtype)
    y = draft.apply(draft.sampler.choice(["add", "multiply", "subtract"]), x, neutral)
    draft.apply("multiply", y, constant)
    _chain(draft, style, constant, SIMPLE, 2)


def _quantized(draft: Draft, style: Style, x: Value) -> None:
    (narrow,) = add_operator(draft, style, "quantize", x)
    node = draft.nodes[-1]
    parameters = map(draft.value, node.inputs[1:])
    draft.apply("dequantize", narrow, *parameters, axis=node.attributes["axis"])


def _branch(draft: Draft, style: Style, x: Value) -> None:
    sampler = draft.sampler
    test = draft.apply("greater", draft.apply("sum", x), draft.constant(0, x.dtype))
    sides = [_chain(draft, style, x, ACTIVATIONS, 2) if sampler.coin(0.8) else x for _ in range(2)]
    draft.apply("if", test, *sides, size=sampler.integer(0, 4))


def _function(draft: Draft, style: Style, x: Value) -> None:
    sampler = draft.sampler
    results = [_chain(draft, style, x, SIMPLE, 2) for _ in range(sampler.integer(1, 2))]
    attrs = {"kind": sampler.choice(CALL_KINDS), "size": sampler.integer(2, 6)}
    (draft.apply if sampler.coin() else draft.apply_all)("call", *results, **attrs)


def _closure(draft: Draft, style: Style, x: Value) -> None:
    result = _chain(draft, style, x, SIMPLE, 3)
    draft.apply("call", result, kind="closure", size=draft.sampler.integer(1, 4))


def _of(*ops: str, most: int) -> Callable[[Draft, Style, Value], Value]:
    return lambda draft, style, x: _chain(draft, style, x, ops, most)


_CALLS = ("InlinePrivateFunctions", "RemoveUnusedParameters", "RemoveUnusedOutputs")
_SCALING = ("FoldBatchnormToConv2D", "DecomposeOpsForInference", "FoldScaleAxis", "FoldConstant")
_PARALLEL = ("CombineParallelMatmul", "CombineParallelDense", "CombineParallelBatchMatmul")
MOTIFS = {
    "convolution and norm": Motif(_convolution_and_norm, _SCALING, (4,)),
    "convolution and any": Motif(_convolution_and_any, ["ConvertLayout"], (4,)),
    "parallel convolutions": Motif(
        _parallel_convolutions, ["CombineParallelConv2D", "ConvertLayout"], (4,)
    ),
    "parallel products": Motif(_parallel_products, [*_PARALLEL, "FuseOpsByPattern"]),
    "product of sum": Motif(_product_of_sum, ["ExpandMatmulOfSum"], dtypes=NUMBERS),
    "product chain": Motif(_product_chain, ["AdjustMatmulOrder"], dtypes=NUMBERS),
    "transposed product": Motif(
        _transposed_product, ["FuseTransposeMatmul", "ReorderPermuteDimsAfterConcat"]
    ),
    "product of taken": Motif(_product_of_taken, ["ReorderTakeAfterMatmul"]),
    "attention": Motif(_attention, ["ToMixedPrecision", "MetaSchedule", "DLight"], (2, 3, 4)),
    "common subexpression": Motif(
        _common_subexpression, ["EliminateCommonSubexpr"], dtypes=NUMBERS
    ),
    "foldable": Motif(_foldable, ["FoldConstant", "RewriteCall", "SimplifyExpr"], dtypes=NUMBERS),
    "quantized": Motif(_quantized, ["FoldConstant"], dtypes=("float32",)),
    "branch": Motif(_branch, [*_CALLS, "ConvertToDataflow", "CanonicalizeBindings"]),
    "function": Motif(_function, [*_CALLS, "ExpandTupleArguments"], dtypes=NUMBERS),
    "closure": Motif(_closure, ["LambdaLift"], dtypes=NUMBERS),
    "reshapes": Motif(
        _of("reshape", "permute_dims", "flatten", "expand_dims", "layout_transform", most=4),
        ["RemoveRedundantReshape", "OptimizeLayoutTransform", "SimplifyExpr"],
        dtypes=NUMBERS,
    ),
    "in place": Motif(
        _of("add", "multiply", "subtract", "nn.silu", "nn.relu", "reshape", most=4),
        ["DataflowUseInplaceCalls"],
    ),
}
