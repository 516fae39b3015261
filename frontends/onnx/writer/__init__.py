"""Graphs to ONNX models, in a spelling that the seed picks."""
