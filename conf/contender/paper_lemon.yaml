# @package _global_
defaults:
  - override /generator: lemon
timeout: 600
