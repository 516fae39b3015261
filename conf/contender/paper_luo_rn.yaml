# @package _global_
defaults:
  - override /generator: dag
model: rn
ops: shared39
