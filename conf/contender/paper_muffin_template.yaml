# @package _global_
defaults:
  - override /generator: muffin
model: template
timeout: 600
