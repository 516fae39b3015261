"""The ONNX models that the guided generator makes beside its graphs."""
