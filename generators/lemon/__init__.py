"""LEMON (Wang et al., ESEC/FSE 2020): mutated Keras models."""

from .generator import LemonGenerator

__all__ = ["LemonGenerator"]
