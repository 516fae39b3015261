"""Imports Keras quietly, and keeps the building of many models cheap."""

import functools
import importlib
import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...graph.errors import InputError


@functools.cache
def import_keras() -> Any:
    """The `keras` module, on TensorFlow and with default settings.

    A program that imported Keras first keeps the settings that it chose.
    """
    if "keras" in sys.modules:
        return sys.modules["keras"]
    # TensorFlow reads this one again after the import.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # An empty KERAS_HOME hides the user's keras.json, whose backend, float type and data format
    # would change the cases.
    with (
        tempfile.TemporaryDirectory() as home,
        _environment(KERAS_HOME=home, KERAS_BACKEND="tensorflow", OPENBLAS_NUM_THREADS="1"),
        _silence(),
    ):
        try:
            _restrain(importlib.import_module("tensorflow"))
            return importlib.import_module("keras")
        except ImportError as error:
            raise InputError(
                f"Keras models need TensorFlow and Keras 3, which failed to import ({error}); "
                "reinstall graphcov with its dependencies"
            ) from error


@contextmanager
def unallocated_weights() -> Iterator[Any]:
    """Yields `keras`. Layers built inside know their weights' shapes but hold no values.

    TensorFlow then runs no initializer and keeps no kernel for each new shape, which is where
    the time goes and the memory stays when a process builds thousands of models.
    """
    keras = import_keras()
    try:
        with keras.StatelessScope(initialize_variables=False):
            yield keras
    finally:
        # Keras lists every such weight, to initialize it later.
        keras.backend.clear_session(free_memory=False)


def _restrain(tensorflow: Any) -> None:
    """Leaves the processors to TVM: graphcov only builds models and reads their weights."""
    tensorflow.get_logger().setLevel(logging.ERROR)
    try:
        tensorflow.config.threading.set_intra_op_parallelism_threads(1)
        tensorflow.config.threading.set_inter_op_parallelism_threads(1)
        tensorflow.config.set_visible_devices([], "GPU")
    except RuntimeError:
        pass  # The calling program already runs TensorFlow, whose settings are then fixed.


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _silence() -> Iterator[None]:
    """TensorFlow's libraries log to the descriptors before they read any log level."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    sink = os.open(os.devnull, os.O_WRONLY)
    try:
        for descriptor in saved:
            os.dup2(sink, descriptor)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)
        os.close(sink)
