# @package _global_
# GenCoG's validity experiment: 1,000 attempts of each generator. It needs no TVM.
out: out/paper_validity
protocol: none
cases: 1000
limit: 10000000
step: 2000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 42
      contender: lemon,muffin_dag,muffin_template,luo_ws,luo_rn,gencog,nnsmith
