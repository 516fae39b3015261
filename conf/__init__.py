"""Hydra's config groups and their schema."""
