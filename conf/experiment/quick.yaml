# @package _global_
# A first comparison, in a few minutes.
out: out/quick
protocol: stock
limit: 200
step: 100
llvm_level: 0
findings:
  reduce_seconds: 0
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 1,2,3
      generator: muffin,dag,gencog,guided
