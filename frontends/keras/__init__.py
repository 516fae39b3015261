"""Keras 3 models to graphs."""
