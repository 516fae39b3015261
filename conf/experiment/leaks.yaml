# @package _global_
# A periodic leak job: a quarter of an hour of varied graphs, which fails if it finds a new leak.
defaults:
  - override /generator: gencog
  - override /coverage: none
sanitizer: lsan
protocol: passes
limit: 1000000
step: 1000
minutes: 15
timeout: 300
fail_on_findings: [leak]
