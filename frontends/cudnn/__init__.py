"""Reads the convolutions in cuDNN's API logs."""
