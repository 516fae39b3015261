"""Every motif by name. Only ONNX Runtime can run those whose names start with "runtime "."""

from collections.abc import Callable

import numpy as np

from .....frontends.onnx.models.layout import Specimen
from . import (
    activations,
    attention,
    classical,
    convolutions,
    decoding,
    fused,
    integer,
    norms,
    products,
    quantised,
    rules,
    sequences,
    shapes,
    shared,
    transformers,
    transposes,
    utilities,
)
from .motif import Motif

__all__ = []  # internal

REWRITES = (
    activations,
    convolutions,
    norms,
    products,
    quantised,
    rules,
    shapes,
    transformers,
    transposes,
)
OPERATORS = (attention, classical, decoding, fused, integer, sequences, shared, utilities)
MOTIFS: dict[str, Callable[[np.random.Generator], Specimen]] = {
    each.name: each
    for module in (*REWRITES, *OPERATORS)
    for each in vars(module).values()
    if isinstance(each, Motif)
}
