"""Muffin (Gu et al., ICSE 2022): random Keras models."""

from .generator import MuffinGenerator

__all__ = ["MuffinGenerator"]
