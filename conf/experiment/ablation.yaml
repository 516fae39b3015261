# @package _global_
# What feedback and optional passes each add, and what the baselines reach with passes.
out: out/ablation
protocol: passes
limit: 5000
step: 500
findings:
  reduce_seconds: 0
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(201,211)
      contender: guided,guided_blind,guided_stock,guided_blind_stock,muffin_dag,lemon,luo_ws,gencog,nnsmith
