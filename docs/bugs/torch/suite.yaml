# Written by `python benchmarks/bug_list.py write`. Do not edit.
bugs found through the PyTorch importer of TVM 0.27:
  cases: '*.json'
  expect: mismatch
  verdicts:
    arange_backwards: error
    clamp_broadcast: error
    clamp_integers: error
    divide_by_size: error
    layer_norm_without_weight: error
    number_and_constant: error
    roll_empty: error
    tensor_of_sizes: error
    trilinear_indexing: error
