# @package _global_
# Every generator on an old release. A finding is a bug if a later release fixes it.
# Also with compiler=onnxruntime; docs/bug-benchmark.md has the rules.
out: out/bugs
compiler:
  version: "${by_class:${compiler._target_},{Tvm:'0.25.0',OnnxRuntime:'1.20.1'}}"
protocol: stock
minutes: 10
limit: 1000000000
step: 1000
timeout: 40
findings:
  fixed_in: "${by_class:${compiler._target_},{Tvm:'0.27',OnnxRuntime:'1.32'}}"
  # A case with two bugs passes only once both are fixed, and only reduction tells wrong values apart.
  reduce_seconds: 10
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(201,206)
      generator: muffin,lemon,dag,gencog,nnsmith,guided
