"""All that knows ONNX Runtime as a compiler under test."""

from .compiler import OnnxRuntime

__all__ = ["OnnxRuntime"]
