"""Turns failures into few, small, reproducible bugs."""
