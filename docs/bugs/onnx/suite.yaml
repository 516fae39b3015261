# Written by `python benchmarks/bug_list.py write`. Do not edit.
bugs behind the ONNX importer of TVM 0.27:
  cases: '*.json'
  expect: error
  verdicts:
    batch_norm_running_mean: mismatch
    cast_saturation: mismatch
    conv_transpose_output_shape: mismatch
    dropout_mask_dtype: mismatch
    expand_runtime_shape: mismatch
    flatten_empty: mismatch
    folded_power_dtype: mismatch
    gemm_integer_alpha: mismatch
    grid_sample_float16: mismatch
    is_inf_one_sign: mismatch
    layer_norm_statistics: mismatch
    lp_pool_ceil_mode: mismatch
    lrn_even_size: mismatch
    one_hot_dtype: mismatch
    pad_wrap_after_crop: mismatch
    reduce_empty: mismatch
    reduce_l2_no_axes: mismatch
    resize_channels: mismatch
    resize_fractional_scale: mismatch
    rms_norm_scale_dtype: mismatch
    roi_align_float16: mismatch
    scatter_fewer_indices: mismatch
    sequence_insert_negative: mismatch
    suppression_runtime_limit: mismatch
    top_k_old_opset: mismatch
    upsample_nearest: mismatch
