# @package _global_
# GenCoG's diversity experiment. It needs no TVM.
out: out/paper_diversity
protocol: none
ops: shared
limit: 20000
step: 1000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 42
      contender: lemon,muffin_dag,muffin_template,luo_ws,luo_rn,gencog,nnsmith
