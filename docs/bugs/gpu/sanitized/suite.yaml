# Written by `python benchmarks/bug_list.py write`. Do not edit.
faults in the kernels of TVM 0.27, under sanitizer=oclgrind:
  cases: '*.json'
  expect: error
