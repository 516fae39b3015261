bugs of ONNX Runtime 1.32:
  cases: '*.json'
  expect: error
  verdicts:
    transposed_matrix_times_vector: mismatch
    skip_norm_ignores_axis: mismatch
    layer_norm_reversed_subtraction: mismatch
    rms_norm_dropped_axis: mismatch
    gelu_constant_adds_axis: mismatch
    integer_reciprocal_product: mismatch
    gathered_range_negative: mismatch
    integer_product_row_scale: mismatch
    integer_product_scale_adds_axes: mismatch
    quantised_gemm_bias_scale: mismatch
    argmax_negative_scale: mismatch
    relu_quantise_negative_scale: mismatch
    propagation_without_zero_point: mismatch
    pool_same_dilated: mismatch
    resize_scale_keeps_size: mismatch
    slice_backwards_int_max: mismatch
    log_softmax_double_nan: mismatch
    einsum_empty_integer_crash: crash
    quantised_where_runtime_zero: crash
    transpose_read_by_branch: crash
