"""Keras 3 models as graphs. Importing this package does not import TensorFlow."""

from .convert import convert_model
from .loading import MODEL_SUFFIXES, load_model
from .runtime import import_keras, unallocated_weights
from .weights import Weight, WeightSource, drawn_weights, stored_weights

__all__ = [
    "MODEL_SUFFIXES",
    "Weight",
    "WeightSource",
    "convert_model",
    "drawn_weights",
    "import_keras",
    "load_model",
    "stored_weights",
    "unallocated_weights",
]
