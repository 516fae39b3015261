# Apache TVM. The keys under `tvm` choose its build and its target.
_target_: graphcov.compilers.tvm.Tvm
python: null  # its interpreter; by default tvm.python, or else graphcov's own
version: null  # a release to install and test in its place, such as 0.25.0
