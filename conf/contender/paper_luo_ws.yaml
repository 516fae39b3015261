# @package _global_
defaults:
  - override /generator: dag
model: ws
ops: shared39
