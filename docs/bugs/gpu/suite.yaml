bugs in the GPU code of TVM 0.27:
  cases: '*.json'
  expect: error
  verdicts:
    float64_constant: mismatch
    epilogue_in_reduction: mismatch
    int8_vector: mismatch
    low_batch_gemv: mismatch
    scan_local_race: mismatch
