# @package _global_
# Looks for bugs behind every frontend and target that works here, until the time is up.
defaults:
  - override /generator: guided
frontend: all
tvm:
  target: all
limit: 1000000000
step: 1000
minutes: 20
timeout: 40
# Many cases fail, and their reduction would otherwise hold up the others.
findings:
  reduce_seconds: 10
  backlog: 200
  share: 0.15
