# ONNX Runtime on the CPU: optimisation off, against each of `levels`.
_target_: graphcov.compilers.onnxruntime.OnnxRuntime
python: null  # its interpreter; by default graphcov's own
version: null  # a release to install and test in its place, such as 1.20.1
