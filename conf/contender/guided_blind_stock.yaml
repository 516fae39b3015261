# @package _global_
defaults:
  - override /generator: guided
generator:
  feedback: false
protocol: stock
