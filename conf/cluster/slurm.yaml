# @package _global_
# A Slurm job for each trial of a sweep. One that is pre-empted or out of time is queued again.
defaults:
  - override /hydra/launcher: submitit_slurm
hydra:
  mode: MULTIRUN
  launcher:
    cpus_per_task: 2
    timeout_min: 240
    max_num_timeout: 100
