resize_fractional_scale:
  fault: '`Resize` takes its coordinates from the rounded size, not from the scale'
  link: https://github.com/apache/tvm/issues/19570
resize_channels:
  fault: '`Resize` ignores the sizes of the first two axes'
upsample_nearest:
  fault: '`Upsample` picks the wrong nearest element'
gemm_integer_alpha:
  fault: '`Gemm` on integers truncates `alpha`'
sequence_insert_negative:
  fault: '`SequenceInsert` at a negative position inserts one place too late'
lp_pool_ceil_mode:
  fault: '`LpPool` scales a cut window as if it were whole'
is_inf_one_sign:
  fault: '`IsInf` ignores `detect_negative`'
top_k_old_opset:
  fault: '`TopK` of opset 10 ignores its operand `K`'
one_hot_dtype:
  fault: '`OneHot` loses the dtype of its values'
folded_power_dtype:
  fault: a folded `Pow` with an integer exponent becomes float64
scatter_fewer_indices:
  fault: '`ScatterElements` is wrong if the indices are smaller than the data on another axis'
suppression_runtime_limit:
  fault: '`NonMaxSuppression` selects nothing if its limit is a run-time input'
expand_runtime_shape:
  fault: '`Expand` to a run-time shape does not broadcast that shape''s ones'
batch_norm_running_mean:
  fault: '`BatchNormalization` in training gives a wrong running mean'
dropout_mask_dtype:
  fault: the mask of `Dropout` is float32
pad_wrap_after_crop:
  fault: '`Pad` in `wrap` mode wraps before it crops'
rms_norm_scale_dtype:
  fault: '`RMSNormalization` returns the dtype of its data, not of its scale'
reduce_l2_no_axes:
  fault: '`ReduceL2` with `noop_with_empty_axes` keeps the sign'
lrn_even_size:
  fault: '`LRN` of an even size adds a channel'
layer_norm_statistics:
  fault: the mean that `LayerNormalization` returns is a scalar
conv_transpose_output_shape:
  fault: '`ConvTranspose` ignores `output_shape`'
flatten_empty:
  fault: '`Flatten` of an empty batch gives the wrong shape'
reduce_empty:
  fault: a reduction over an empty axis never writes its result
grid_sample_float16:
  fault: '`GridSample` on float16 returns float32'
roi_align_float16:
  fault: '`RoiAlign` on float16 returns float32'
cast_saturation:
  fault: '`Cast` to float8 does not saturate'
unnamed_axes:
  fault: all unnamed dynamic axes become one symbol, so unequal sizes are refused
constant_value_ints:
  fault: '`Constant` with `value_ints`'
upsample_scales_operand:
  fault: '`Upsample` of opset 9 looks for `scales` among its attributes'
  link: https://github.com/apache/tvm/issues/20415
resize_axes:
  fault: '`Resize` ignores `axes`'
lrn_float16:
  fault: '`LRN` on float16 multiplies by a float32 constant'
eye_like_dtype:
  fault: '`EyeLike` with another `dtype` than its input''s'
one_hot_depth_vector:
  fault: '`OneHot` with a depth of shape `[1]`'
hardmax_dynamic:
  fault: '`Hardmax` over a dynamic axis'
max_pool_indices:
  fault: '`MaxPool` with its second output'
layer_norm_broadcast_scale:
  fault: '`LayerNormalization` with a scale that broadcasts'
rms_norm_two_axes:
  fault: '`RMSNormalization` over two axes'
constant_of_scalar_shape:
  fault: '`ConstantOfShape` of rank 0'
prelu_scalar:
  fault: '`PRelu` of a scalar'
min_folded_empty:
  fault: folding `Min` of an empty constant
expand_empty:
  fault: '`Expand` of an empty tensor'
split_empty:
  fault: '`Split` of an empty tensor'
pool_same_dynamic:
  fault: '`auto_pad` on dynamic axes'
quantise_dynamic_axis:
  fault: '`QuantizeLinear` along a dynamic axis'
quantise_float16_to_uint16:
  fault: '`QuantizeLinear` from float16 to uint16 overflows its own bound'
int4_initializer:
  fault: a 4-bit initialiser is copied as if it were not packed
standard_attention:
  fault: ONNX's `Attention` is read as the operator of that name in `com.microsoft`
optional_without_input:
  fault: '`OptionalHasElement` with no input'
erase_from_split:
  fault: '`SequenceErase` on the result of `SplitToSequence`'
pool_after_runtime_slice:
  fault: an operator after a `Slice` with run-time bounds finds no shape
divide_by_float_zero:
  fault: '`Div` by the float constant 0'
sign_unsigned:
  fault: '`Sign` of an unsigned tensor'
reduce_max_bool:
  fault: '`ReduceMax` of booleans'
equal_booleans:
  fault: '`Equal` of booleans gives LLVM invalid code'
default_input_as_parameter:
  fault: with `keep_params_in_input`, an input that has a default is used before it is defined
expand_parameter_shape:
  fault: with `keep_params_in_input`, `Expand` to a stored shape fails to lower
