# @package _global_
defaults:
  - override /generator: gencog
model: uniform
ops: shared39
