transposed_matrix_times_vector:
  fault: '`MatMul` of a transposed matrix and a vector loses the transpose'
skip_norm_ignores_axis:
  fault: '`Add` and `LayerNormalization` are fused though `axis` is not the last'
layer_norm_reversed_subtraction:
  fault: a layer norm is recognised in `mean - x`, so the sign flips
rms_norm_dropped_axis:
  fault: an RMS norm is recognised despite `keepdims=0`
  link: https://github.com/microsoft/onnxruntime/pull/31144
gelu_constant_adds_axis:
  fault: fused GELU drops an axis that one of its constants adds
integer_reciprocal_product:
  fault: '`x * (1 / d)` becomes `x / d` for integers too'
gathered_range_negative:
  fault: '`Gather` of a `Range` from a negative start becomes an empty slice'
integer_product_row_scale:
  fault: a scale for each row after `MatMulInteger` is applied wrongly
integer_product_scale_adds_axes:
  fault: fusing `MatMulInteger` with its scale drops the axes that the scale adds
  status: repeat
  reason: the fusion does not check the shape of its scales
  repeats: integer_product_row_scale
quantised_gemm_bias_scale:
  fault: quantised `Gemm` ignores the scale of its bias
argmax_negative_scale:
  fault: '`DequantizeLinear` before `ArgMax` is removed, though its scale is negative'
relu_quantise_negative_scale:
  fault: '`Relu` before `QuantizeLinear` is removed, though its scale is negative'
propagation_without_zero_point:
  fault: int8 with no zero point is quantised again as uint8 after `MaxPool`
  link: https://github.com/microsoft/onnxruntime/issues/27845
pool_same_dilated:
  fault: '`auto_pad=SAME_UPPER` ignores a pool''s dilations'
resize_scale_keeps_size:
  fault: '`Resize` copies its input if the size stays, whatever the scale'
  status: disputed
  reason: the specification's text defines the scale as the ratio of the sizes, which is 1 here, though its reference code uses the given one
slice_backwards_int_max:
  fault: a backward `Slice` to `INT64_MAX` runs to the start, where the specification clamps the end
  link: https://github.com/microsoft/onnxruntime/issues/11107
log_softmax_double_nan:
  fault: '`LogSoftmax` on float64 turns NaN into finite values'
einsum_empty_integer_crash:
  fault: '`Einsum` over an empty axis divides by zero'
quantised_where_runtime_zero:
  fault: quantised `Where` segfaults if a zero point is a run-time input
transpose_read_by_branch:
  fault: optimisation aborts on a `Transpose` whose result an `If` reads
reciprocal_product_after_idle_node:
  fault: '`x * (1 / d)` after an `Identity` leaves a dangling input'
  link: https://github.com/microsoft/onnxruntime/issues/32416
rms_norm_scale_first:
  fault: an RMS norm of a vector, whose scale is the first operand of `Mul`, leaves a dangling input
gemm_transpose_exposed:
  fault: '`Gemm` is fused with a `Transpose`, though its result is an output'
matmul_batch_norm_exposed:
  fault: '`MatMul` is fused with `BatchNormalization` across a `Reshape` that is an output'
matmul_batch_norm_mixed_dtypes:
  fault: fusing `MatMul` with `BatchNormalization` fails on float16 data with float32 statistics
fast_gelu_half_read_by_branch:
  fault: fused GELU removes a tensor that an `If` reads
blockwise_weights_outside_branch:
  fault: blockwise weights are not found from within a branch
relu_clip_integer:
  fault: '`Relu` and `Clip` cannot be fused for int32 or float64, and the session fails'
  link: https://github.com/microsoft/onnxruntime/issues/10936
skip_norm_broadcast_scale:
  fault: '`Add` and `LayerNormalization` are fused though the scale broadcasts'
quantised_matmul_row_scales:
  fault: quantised `MatMul` is fused though its scales lie along the inner axis
signed_propagation_output_dtype:
  fault: int8 becomes uint8 in a `QuantizeLinear` whose `output_dtype` stays int8
  link: https://github.com/microsoft/onnxruntime/issues/25526
pad_axes_between_transposes:
  fault: a `Transpose` is moved across `Pad` as if it had no `axes`
resize_cubic_after_transpose:
  fault: a `Transpose` is moved across a cubic `Resize`, into a layout that the kernel refuses
idle_casts_read_by_branch:
  fault: two idle `Cast`s are removed, though an `If` reads their result
matmul_uint32_empty:
  fault: '`MatMul` on uint32 with an empty inner axis fails a check of its dtype'
pad_wrap_empty:
  fault: '`Pad` of an empty tensor does not know the mode `wrap`'
squeeze_empty_name:
  fault: '`Squeeze` fails if its `axes` are left out by an empty name'
