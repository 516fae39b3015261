bugs found through the PyTorch importer of TVM 0.27:
  cases: '*.json'
  expect: mismatch
  verdicts:
    number_and_constant: error
    clamp_broadcast: error
    clamp_integers: error
    trilinear_indexing: error
    arange_backwards: error
    tensor_of_sizes: error
    divide_by_size: error
    layer_norm_without_weight: error
    roll_empty: error
