resize_fractional_scale:
  fault: '`Resize` takes its coordinates from the rounded size, not from the scale'
  link: https://github.com/apache/tvm/issues/19570
resize_channels:
  fault: '`Resize` ignores the sizes of the first two axes'
upsample_nearest:
  fault: '`Upsample` rounds to the nearest element, where it should round down'
  link: https://github.com/apache/tvm/pull/20415
gemm_integer_alpha:
  fault: '`Gemm` on integers truncates `alpha`'
sequence_insert_negative:
  fault: '`SequenceInsert` at a negative position inserts one place too late'
lp_pool_ceil_mode:
  fault: '`LpPool` with `ceil_mode` scales a cut window as if it were whole'
is_inf_one_sign:
  fault: '`IsInf` ignores `detect_negative`'
top_k_old_opset:
  fault: '`TopK` of opset 10 ignores its operand `K`'
one_hot_dtype:
  fault: '`OneHot` loses the dtype of its values'
folded_power_dtype:
  fault: a folded `Pow` with an integer exponent becomes float64
scatter_fewer_indices:
  fault: '`ScatterElements` is wrong if the indices are smaller than the data on another axis. The report led to a fix of `Scatter` alone'
  link: https://github.com/apache/tvm/issues/20182
suppression_runtime_limit:
  fault: '`NonMaxSuppression` selects nothing if its limit is a run-time input'
expand_runtime_shape:
  fault: '`Expand` to a run-time shape does not broadcast that shape''s ones'
batch_norm_running_mean:
  fault: '`BatchNormalization` in training updates its running statistics with `momentum` and `1 - momentum` swapped'
dropout_mask_dtype:
  fault: the mask of `Dropout` has the dtype of the data, not bool
pad_wrap_after_crop:
  fault: '`Pad` in `wrap` mode wraps before it crops'
  status: disputed
  reason: the specification [leaves the order open](https://github.com/onnx/onnx/issues/4294), though its reference code crops first
rms_norm_scale_dtype:
  fault: '`RMSNormalization` returns the dtype of its data, not of its scale'
reduce_l2_no_axes:
  fault: '`ReduceL2` with `noop_with_empty_axes` keeps the sign'
lrn_even_size:
  fault: '`LRN` of an even size adds a channel'
layer_norm_statistics:
  fault: the mean and inverse deviation that `LayerNormalization` returns are a scalar 0
conv_transpose_output_shape:
  fault: '`ConvTranspose` ignores `output_shape`'
flatten_empty:
  fault: '`Flatten` of an empty batch gives the wrong shape'
reduce_empty:
  fault: '`ReduceSum` over an empty axis, which the importer takes for a dynamic one, never writes its result'
  status: repeat
  reason: a reduction whose loop runs no times is never initialised
  repeats: relax/collapse_empty
grid_sample_float16:
  fault: '`GridSample` on float16 returns float32'
roi_align_float16:
  fault: '`RoiAlign` on float16 returns float32'
cast_saturation:
  fault: '`Cast` to float8 does not saturate: 1e6 becomes -0.0002'
unnamed_axes:
  fault: all unnamed dynamic axes become one symbol, so unequal sizes are refused
constant_value_ints:
  fault: '`Constant` with `value_ints` is refused'
  status: disputed
  reason: 'a missing feature: the converter reads only `value`, and refuses the rest'
  link: https://github.com/apache/tvm/issues/15719
upsample_scales_operand:
  fault: '`Upsample` of opset 9 looks for `scales` among its attributes'
  link: https://github.com/apache/tvm/pull/20415
resize_axes:
  fault: '`Resize` ignores `axes`'
lrn_float16:
  fault: '`LRN` on float16 multiplies by a float32 constant'
eye_like_dtype:
  fault: '`EyeLike` with another `dtype` than its input''s is refused'
  status: disputed
  reason: a missing feature, which the converter refuses on purpose
one_hot_depth_vector:
  fault: '`OneHot` passes a depth of shape `[1]` on as a list'
hardmax_dynamic:
  fault: '`Hardmax` over a dynamic axis raises `TypeError`'
  status: disputed
  reason: a limit of Relax, whose `one_hot` takes only a constant depth
max_pool_indices:
  fault: '`MaxPool` with its second output fails an assertion'
  status: disputed
  reason: 'a missing feature: no pool of Relax returns indices'
layer_norm_broadcast_scale:
  fault: '`LayerNormalization` takes its axes and sizes from its scale, and so fails if that broadcasts'
rms_norm_two_axes:
  fault: '`RMSNormalization` over both axes of a matrix indexes a tensor with the wrong rank'
  status: repeat
  reason: the two axes are all that the tensor has, and the same check fails
  repeats: relax/rms_norm_all_axes
constant_of_scalar_shape:
  fault: '`ConstantOfShape` of rank 0 cannot broadcast its value of shape `[1]`'
prelu_scalar:
  fault: '`PRelu` of a scalar asks for an axis that it lacks'
min_folded_empty:
  fault: '`Min` broadcasts sizes 0 and 1 to 1, and so fails on an empty operand'
expand_empty:
  fault: '`Expand` to a constant shape fails if the data has a dynamic axis. The importer takes an empty axis for one'
split_empty:
  fault: '`Split` of an empty tensor fails a check that its indices are sorted'
pool_same_dynamic:
  fault: '`MaxPool` with `auto_pad` on dynamic axes raises `TypeError`'
  status: disputed
  reason: a limit of Relax, whose pools take only constant padding
quantise_dynamic_axis:
  fault: '`QuantizeLinear` takes a dynamic axis for a mismatch with the size of its scale'
quantise_float16_to_uint16:
  fault: '`QuantizeLinear` from float16 to uint16 overflows its own bound'
int4_initializer:
  fault: a 4-bit initialiser is copied as if it were not packed
  status: disputed
  reason: 'a missing feature: the importer has no code for 4-bit initialisers'
standard_attention:
  fault: ONNX's `Attention` is read as the operator of that name in `com.microsoft`
  status: disputed
  reason: 'a missing feature: ONNX''s operator has no converter, so only the message is wrong'
optional_without_input:
  fault: '`OptionalHasElement` of opset 18 demands its optional input'
erase_from_split:
  fault: '`SequenceErase` on the result of `SplitToSequence` raises `TypeError`'
pool_after_runtime_slice:
  fault: '`MaxPool` after a `Slice` with run-time bounds finds no shape'
divide_by_float_zero:
  fault: '`Div` by the float constant 0 fails at compile time, where it should give infinity'
sign_unsigned:
  fault: '`Sign` of an unsigned tensor fails on its own constant -1'
reduce_max_bool:
  fault: '`ReduceMax` of booleans finds no lowest value to start from'
equal_booleans:
  fault: '`Equal` of booleans gives LLVM invalid code'
default_input_as_parameter:
  fault: with `keep_params_in_input`, an input that has a default is used before it is defined
expand_parameter_shape:
  fault: with `keep_params_in_input`, `Expand` to a stored shape fails to lower after fusion
