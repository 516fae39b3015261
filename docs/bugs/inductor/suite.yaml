# Written by `python benchmarks/bug_list.py write`. Do not edit.
bugs found in torch.compile 2.13:
  cases: '*.json'
  expect: mismatch
  verdicts:
    copy_saved_for_backward: error
    freezing_transposed_bias: error
    strided_input_in_place: error
