# Written by `python benchmarks/bug_list.py write`. Do not edit.
bugs in the GPU code of TVM 0.27:
  cases: '*.json'
  expect: error
  verdicts:
    epilogue_in_reduction: mismatch
    float64_constant: mismatch
    int8_vector: mismatch
    low_batch_gemv: mismatch
    scan_local_race: mismatch
