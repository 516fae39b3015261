"""Graph generators, all behind `protocol.Generator`."""

from ..compatibility.finder import keep_released_paths

keep_released_paths()
