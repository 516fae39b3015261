# Written by `python benchmarks/bug_list.py write`. Do not edit.
bugs of ONNX Runtime 1.32:
  cases: '*.json'
  expect: mismatch
  verdicts:
    blockwise_weights_outside_branch: error
    einsum_empty_integer_crash: crash
    fast_gelu_half_read_by_branch: error
    gemm_transpose_exposed: error
    idle_casts_read_by_branch: error
    matmul_batch_norm_exposed: error
    matmul_batch_norm_mixed_dtypes: error
    matmul_uint32_empty: error
    pad_axes_between_transposes: error
    pad_wrap_empty: error
    quantised_matmul_row_scales: error
    quantised_where_runtime_zero: crash
    reciprocal_product_after_idle_node: error
    relu_clip_integer: error
    resize_cubic_after_transpose: error
    rms_norm_scale_first: error
    signed_propagation_output_dtype: error
    skip_norm_broadcast_scale: error
    squeeze_empty_name: error
    transpose_read_by_branch: crash
