"""Which operators a kind of layer stands for, so that `ops` can select and weight layers."""

from collections.abc import Mapping

ACTIVATION_OPERATORS = {
    "relu": "nn.relu",
    "sigmoid": "sigmoid",
    "softmax": "nn.softmax",
    "tanh": "tanh",
}
# Flatten, Dense and Reshape, which together turn any shape into any other.
ADAPTER_OPERATORS = ("nn.batch_flatten", "nn.dense", "reshape")

_UNROLLING = ("strided_slice", "squeeze", "stack", "add")
_BY_RANK = {
    "Conv{}D": ("nn.conv{}d",),
    "DepthwiseConv{}D": ("nn.conv{}d",),
    "SeparableConv{}D": ("nn.conv{}d",),
    "Conv{}DTranspose": ("nn.conv{}d_transpose",),
    "MaxPooling{}D": ("nn.max_pool{}d",),
    "AveragePooling{}D": ("nn.avg_pool{}d",),
    "GlobalMaxPooling{}D": ("nn.adaptive_max_pool{}d",),
    "GlobalAveragePooling{}D": ("nn.adaptive_avg_pool{}d",),
    "Cropping{}D": ("strided_slice",),
    "ZeroPadding{}D": ("nn.pad",),
    "ConvLSTM{}D": ("nn.conv{}d", *_UNROLLING, "split", "multiply"),
}
# The characteristic operator comes first. Biases, activations and reshaping are left out.
LAYER_OPERATORS: dict[str, tuple[str, ...]] = {
    **{
        kind.format(rank): tuple(op.format(rank) for op in ops)
        for kind, ops in _BY_RANK.items()
        for rank in (1, 2, 3)
    },
    **{kind: (kind.lower(),) for kind in ("Add", "Subtract", "Multiply", "Maximum", "Minimum")},
    "Average": ("divide", "add"),
    "Concatenate": ("concat",),
    "Dot": ("matmul", "square", "sum", "sqrt", "maximum", "divide"),
    "Dense": ("nn.dense",),
    "Embedding": ("take", "astype"),
    "BatchNormalization": ("nn.batch_norm",),
    "Reshape": ("reshape",),
    "Permute": ("permute_dims",),
    "Flatten": ("nn.batch_flatten",),
    "RepeatVector": ("repeat", "expand_dims"),
    "UpSampling1D": ("repeat",),
    "UpSampling2D": ("nn.upsampling",),
    "UpSampling3D": ("nn.upsampling3d",),
    "Activation": tuple(ACTIVATION_OPERATORS.values()),
    "ReLU": ("nn.relu",),
    "CappedReLU": ("clip",),
    "ThresholdedReLU": ("greater", "astype", "multiply"),
    "LeakyReLU": ("nn.leakyrelu",),
    "PReLU": ("nn.prelu",),
    "ELU": ("exp", "minimum", "subtract", "multiply", "nn.relu", "add"),
    "Softmax": ("nn.softmax",),
    "SimpleRNN": ("nn.dense", *_UNROLLING),
    "GRU": ("nn.dense", *_UNROLLING, "subtract", "multiply"),
    "LSTM": ("nn.dense", *_UNROLLING, "split", "multiply"),
    "Bidirectional": ("flip", "concat", "multiply", "divide", "add"),
    "TimeDistributed": ("reshape",),
}


def layer_weight(kind: str, weights: Mapping[str, float] | None) -> float:
    """The weight of the layer's characteristic operator, or 0 if it needs one that has none."""
    if weights is None:
        return 1.0
    ops = LAYER_OPERATORS[kind]
    return weights[ops[0]] if all(op in weights for op in ops) else 0.0
