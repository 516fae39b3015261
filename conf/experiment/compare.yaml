# @package _global_
# Every generator under one protocol. Reduction is off, so that it takes none of their time.
out: out/compare
protocol: stock
limit: 5000
step: 500
findings:
  reduce_seconds: 0
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(201,211)
      generator: muffin,lemon,dag,gencog,nnsmith,guided
