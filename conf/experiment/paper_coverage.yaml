# @package _global_
# GenCoG's coverage experiment. It needs an instrumented TVM with Relay: add tvm.root=… tvm.python=…
out: out/paper_coverage
defaults:
  - override /coverage: gcov
frontend: relay
protocol: stock
inputs: unit
limit: 50000
step: 1000
timeout: 60
count_timeouts: false
findings:
  reduce_seconds: 0
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 42
      contender: paper_lemon,paper_muffin_dag,paper_muffin_template,paper_luo_ws,paper_luo_rn,paper_gencog_shared,paper_gencog_all
