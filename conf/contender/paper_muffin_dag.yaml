# @package _global_
defaults:
  - override /generator: muffin
model: dag
timeout: 600
