"""Muffin."""
