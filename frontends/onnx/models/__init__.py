"""ONNX models that reach a compiler untouched: their files, right values and reduction."""
