"""All that knows `torch.compile` as a compiler under test."""

from .compiler import Inductor

__all__ = ["Inductor"]
