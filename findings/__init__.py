"""Turns failures into few, small, reproducible bugs."""

from ..compatibility.finder import keep_released_paths

keep_released_paths()
