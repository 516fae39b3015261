"""Runs cases on the compiler under test, in a sandbox."""

from ..compatibility.finder import keep_released_paths

keep_released_paths()
