"""Small ONNX models that set off rewrites, or nearly do, and operators beyond the standard."""
