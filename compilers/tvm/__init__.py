"""All that graphcov knows of Apache TVM."""

from .compiler import Tvm

__all__ = ["Tvm"]
