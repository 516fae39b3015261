# @package _global_
# The same launcher with no cluster, for trying a sweep out. All its trials start at once.
defaults:
  - override /hydra/launcher: submitit_local
workers: 1
hydra:
  mode: MULTIRUN
  launcher:
    timeout_min: 240
