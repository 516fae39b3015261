"""Campaigns, run folders and the command line."""

from ..compatibility.finder import keep_released_paths

keep_released_paths()
