"""A folder for each model format. It reads models into graphs, or writes graphs as source."""

from ..compatibility.finder import keep_released_paths

keep_released_paths()
