# @package _global_
# torch.compile on the CPU, against eager mode. Needs the extra `torch`.
compiler:
  _target_: graphcov.compilers.inductor.Inductor
  python: null  # its interpreter; by default graphcov's own
  version: null  # a release to install and test in its place, such as 2.13.0
  pipelines: [static, dynamic, backward]  # also: dynamic_backward
timeout: 300  # each pipeline calls a C++ compiler
