# @package _global_
defaults:
  - override /generator: guided
protocol: stock
