# ONNX Runtime on the CPU: optimisation off, against each of `levels`.
_target_: graphcov.compilers.onnxruntime.OnnxRuntime
python: null  # its interpreter; by default graphcov's own
