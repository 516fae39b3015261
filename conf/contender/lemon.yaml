# @package _global_
defaults:
  - override /generator: lemon
