# Written by `python benchmarks/bug_list.py measure`. Do not edit.
relax/argmax_lowest:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | argmax
  pipeline: unfused
  difference: value
relax/argmin_bfloat16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | tirx.BF16ComputeLegalize | stmt.cc | (ffi::StructuralEqual[N](value->ty, var->ty))
  pipeline: unfused
relax/attention_float16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | nn.attention_bias
  pipeline: unfused
  difference: dtype
relax/attention_meta_schedule:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.attention after MetaSchedule
  pipeline: unfused
  difference: value
  passes:
  - MetaSchedule
relax/batch_norm_float16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | nn.batch_norm
  pipeline: unfused
  difference: dtype
relax/cache_index_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | s_tir.StmtSimplify | expr.cc | mismatched types. DTYPE vs. DTYPE
  pipeline: unfused
  passes:
  - Schedule.cache_index
relax/cache_index_pool:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.global_avg_pool2d after Schedule.cache_index, Schedule.cache_write
  pipeline: unfused
  difference: value
  passes:
  - Schedule.cache_index
  - Schedule.cache_write
relax/cache_write_scatter:
  compiler: TVM
  version: 0.27.0.post1
  verdict: crash
  stage: run
  signature: crash | run | killed by signal 11 (Segmentation fault) | scatter_nd after Schedule.cache_write
  pipeline: unfused
  passes:
  - Schedule.cache_write
relax/closure_result:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LowerRuntimeBuiltin | block_builder.cc | The type of Tuple must be TupleType
  pipeline: unfused
relax/collapse_empty:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | collapse_sum_to
  pipeline: unfused
  difference: value
relax/convert_layout_dropout:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ConvertLayout | nested_msg.h | Expected nested to match tuple
  pipeline: unfused
  passes:
  - ConvertLayout
relax/convert_layout_split:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ConvertLayout | manipulate.cc | Invalid Call
  pipeline: unfused
  passes:
  - ConvertLayout
relax/convert_layout_squeeze:
  compiler: TVM
  version: 0.27.0.post1
  verdict: oom
  stage: compile
  signature: oom | compile | squeeze after ConvertLayout
  pipeline: unfused
  passes:
  - ConvertLayout
relax/convert_layout_stack:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | ConvertLayout | InternalError: basic_string::replace: __pos (which is N) > this->size[N] (which is N)'
  pipeline: unfused
  passes:
  - ConvertLayout
relax/convert_layout_variance:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ConvertLayout | infer_layout_utils.cc | Invalid SLayout:can't find u in source layout
  pipeline: unfused
  passes:
  - ConvertLayout
relax/decompose_padding:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.conv2d after Schedule.decompose_padding, Schedule.decompose_reduction, Schedule.reindex_cache_read, Schedule.reindex_cache_write
  pipeline: unfused
  difference: value
  passes:
  - Schedule.reindex_cache_write
  - Schedule.reindex_cache_read
  - Schedule.decompose_reduction
  - Schedule.decompose_padding
relax/dlight_gemv:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ApplyDefaultSchedule | gemv.py:normalize | assert s_loops
  pipeline: unfused
  passes:
  - Gradient
  - LegalizeOps
  - AnnotateTIROpPattern
  - FuseOps
  - DLight
relax/empty_constant:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: run
  signature: error | run | a stored tensor cannot be loaded
  pipeline: fused
relax/empty_expand_dims:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | RewriteDataflowReshape | IndexError: Index N out of bounds N'
  pipeline: unfused
relax/empty_variance:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | folding a constant refuses to divide a float by zero
  pipeline: unfused
relax/epilogue_maximum:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.global_max_pool2d after Schedule.cache_write, Schedule.fuse_reduction_epilogue
  pipeline: unfused
  difference: value
  passes:
  - Schedule.cache_write
  - Schedule.fuse_reduction_epilogue
relax/expand_matmul_broadcast:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ExpandMatmulOfSum | linear_algebra.cc | Matmul requires the reduction length of the operands to be equal
  pipeline: unfused
  passes:
  - ExpandMatmulOfSum
relax/expand_matmul_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | add + matmul after ExpandMatmulOfSum
  pipeline: unfused
  difference: dtype
  passes:
  - ExpandMatmulOfSum
relax/float16_intrinsic:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LLVM gets an unknown intrinsic
  pipeline: unfused
relax/fold_batch_norm_float64:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | FoldBatchnormToConv2D | op_common.h from rewrite.py:rewrite_call | Binary operators must have the same datatype for both operands
  pipeline: unfused
  passes:
  - FoldBatchnormToConv2D
relax/fold_shape_function:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | shape_func is called but not defined
  pipeline: unfused
  passes:
  - FoldConstant
relax/gradient_concat:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | Gradient | nested_msg.h | Expected nested to match tuple
  pipeline: unfused
  passes:
  - Gradient
relax/gradient_take_scalar:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | grad.py:_grad_take_backward | assert len(indices_ptr.shape) == N
  pipeline: unfused
  passes:
  - Gradient
relax/gradient_triu:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | Gradient | gradient.cc | partials number != inputs number
  pipeline: unfused
  passes:
  - Gradient
relax/inline_branches:
  compiler: TVM
  version: 0.27.0.post1
  verdict: crash
  stage: run
  signature: crash | run | tvm::runtime::memory::StorageObj::AllocTensor | killed by signal 11 (Segmentation fault) | if + negative + nn.gelu + sigmoid + tanh after InlinePrivateFunctions
  pipeline: unfused
  passes:
  - InlinePrivateFunctions
relax/inline_closure:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | evaluator.py from parser.py:visit_ann_assign | DiagnosticError: error: Undefined variable: NAME'
  pipeline: unfused
  passes:
  - InlinePrivateFunctions
  - PrintAndParse
relax/lost_nan:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong nan | nn.relu
  pipeline: unfused
  difference: nan
relax/matmul_order_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | AdjustMatmulOrder | op_common.h | Binary operators must have the same datatype for both operands
  pipeline: unfused
  passes:
  - AdjustMatmulOrder
relax/merge_twice:
  compiler: TVM
  version: 0.27.0.post1
  verdict: crash
  stage: compile
  signature: crash | compile | tvm::s_tir::Merge | killed by signal 11 (Segmentation fault)
  pipeline: unfused
  passes:
  - Schedule.merge
relax/meshgrid_xy:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | compile | LegalizeOps | the result's type changed | meshgrid after LegalizeOps
  pipeline: unfused
relax/mixed_precision_outer:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ToMixedPrecision | to_mixed_precision.cc | (attr_map.count(op))
  pipeline: unfused
  passes:
  - ToMixedPrecision
relax/mod_bfloat16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | tirx.BF16StorageLegalize | stmt.cc | dtype mismatch on BufferStore: buffer''s dtype is `DTYPE`, the lanes of indexing are: `N`, the scalability'
  pipeline: unfused
relax/norm_ignores_center:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.layer_norm
  pipeline: unfused
  difference: value
relax/parallel_matmul_constant:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | CombineParallelMatmul | TypeError: Cannot treat type TYPE as type `ir.Var`'
  pipeline: unfused
  passes:
  - BindParams
  - CombineParallelMatmul
relax/parallel_matmul_vector:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | CombineParallelMatmul | op_common.cc | In relax.split, the input axis N is out of range
  pipeline: unfused
  passes:
  - CombineParallelMatmul
relax/partition_reduction:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | std after Schedule.loop_partition
  pipeline: unfused
  difference: value
  passes:
  - Schedule.loop_partition
relax/partition_segfault:
  compiler: TVM
  version: 0.27.0.post1
  verdict: crash
  stage: compile
  signature: crash | compile | tvm::s_tir::LoopPartition | killed by signal 11 (Segmentation fault)
  pipeline: unfused
  passes:
  - LegalizeOps
  - AnnotateTIROpPattern
  - FuseOps
  - Schedule.reverse_compute_at
  - Schedule.loop_partition
relax/pixel_shuffle:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | nn.py:_nn_pixel_shuffle | AttributeError in return bb.call_te(topi.nn.pixel_shuffle, call.args[N], upscale_factor=upscale_factor)
  pipeline: unfused
relax/pixel_shuffle_symbolic:
  compiler: TVM
  version: 0.27.0.post1
  verdict: crash
  stage: build
  signature: crash | build | killed by signal 11 (Segmentation fault) | nn.pixel_shuffle
  pipeline: unfused
relax/print_nan:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | expr.py from parser.py:visit_ann_assign | DiagnosticError: error: value has to be scalar or Tensor'
  pipeline: unfused
  passes:
  - PrintAndParse
relax/reindex_cache_split:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | minimum after Schedule.reindex_cache_read, Schedule.split
  pipeline: unfused
  difference: value
  passes:
  - Schedule.split
  - Schedule.reindex_cache_read
relax/reindex_scalar:
  compiler: TVM
  version: 0.27.0.post1
  verdict: crash
  stage: compile
  signature: crash | compile | tvm::s_tir::ReIndex | killed by signal 11 (Segmentation fault)
  pipeline: unfused
  passes:
  - Schedule.reindex
relax/resize_align_corners:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | const_fold.h from resize.py:get_inx | Divide by zero
  pipeline: unfused
relax/resize_float64:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | image.resize2d
  pipeline: unfused
  difference: value
relax/resize_symbolic:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | LegalizeOps | resize.py:can_convert_multiply_to_intdiv | AttributeError in if div.value % N != N:'
  pipeline: unfused
relax/reverse_compute_at_pool:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.avg_pool2d after Schedule.reverse_compute_at
  pipeline: unfused
  difference: value
  passes:
  - Schedule.reverse_compute_at
relax/reversed_dynamic_slice:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: run
  signature: error | run | builtin.cc | ErrorContext match_cast
  pipeline: unfused
relax/reversed_slice:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | strided_slice.h from transform.py:strided_slice | Input [Begin=N, End=N] is invalid for axis=N
  pipeline: unfused
relax/rms_norm_all_axes:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | tensor.cc from rms_norm.py:rms_norm | Tensor dimension mismatch in read ndim = N, indices.size=N
  pipeline: unfused
relax/slice_negative_axis:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | transform.h from transform.py:strided_slice | axis < src_tensor_dim
  pipeline: unfused
relax/split_past_end:
  compiler: TVM
  version: 0.27.0.post1
  verdict: oom
  stage: run
  signature: oom | run | split
  pipeline: unfused
relax/take_after_matmul_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | matmul + take after ReorderTakeAfterMatmul
  pipeline: unfused
  difference: dtype
  passes:
  - ReorderTakeAfterMatmul
relax/transpose_matmul_output:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | FuseTransposeMatmul | fuse_transpose_matmul.py:_TransposeMatmulFuser.visit_call_ | AttributeError in out_dtype = function.ret_ty.dtype
  pipeline: unfused
  passes:
  - FuseTransposeMatmul
relax/vector_intrinsic:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LLVM gets an unknown intrinsic
  pipeline: unfused
  passes:
  - Schedule.vectorize
onnx/batch_norm_running_mean:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | BatchNormalization
  pipeline: unfused
  difference: value
onnx/cast_saturation:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong nan | Cast
  pipeline: unfused
  difference: nan
onnx/constant_of_scalar_shape:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | manipulate.cc from onnx_frontend.py:ConstantOfShape | broadcast_to expects the input shape to have the number of ndim at least as the input
  pipeline: unfused
onnx/constant_value_ints:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:Constant | ValueError: no value in Constant'
  pipeline: unfused
onnx/conv_transpose_output_shape:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | ConvTranspose
  pipeline: unfused
  difference: shape
onnx/default_input_as_parameter:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | VMShapeLower | udchain.cc | Variable NAME was used before its definition
  pipeline: unfused
  passes:
  - Import.keep_params_in_input
onnx/divide_by_float_zero:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | folding a constant refuses to divide a float by zero
  pipeline: unfused
onnx/dropout_mask_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | Dropout
  pipeline: unfused
  difference: dtype
onnx/equal_booleans:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | codegen_llvm.cc | LLVM module verification failed with the following errors
  pipeline: unfused
onnx/erase_from_split:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | onnx_frontend.py:SequenceErase | TypeError in seq_len = len(input_sequence)
  pipeline: unfused
onnx/expand_empty:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | onnx_frontend.py:Expand | AttributeError in data_shape = [dim.value for dim in data.ty.shape]
  pipeline: unfused
onnx/expand_parameter_shape:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | a size is never computed
  pipeline: fused
  passes:
  - Import.keep_params_in_input
onnx/expand_runtime_shape:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | Expand
  pipeline: unfused
  difference: shape
onnx/eye_like_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:EyeLike | ValueError: dtype mismatch between input (DTYPE) and attribute [N]'
  pipeline: unfused
onnx/flatten_empty:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | Flatten after Import.shape_dict
  pipeline: unfused
  difference: shape
  passes:
  - Import.shape_dict
onnx/folded_power_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | Pow
  pipeline: unfused
  difference: dtype
onnx/gemm_integer_alpha:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | Gemm
  pipeline: unfused
  difference: value
onnx/grid_sample_float16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | GridSample
  pipeline: unfused
  difference: dtype
onnx/hardmax_dynamic:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:Hardmax._hardmax_impl | TypeError: Mismatched type on argument #N when calling: `relax.op.one_hot'
  pipeline: unfused
onnx/int4_initializer:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | tensor.cc from onnx_frontend.py:ONNXGraphImporter._parse_array | TensorCopyFromBytes: size mismatch'
  pipeline: unfused
onnx/is_inf_one_sign:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | IsInf
  pipeline: unfused
  difference: value
onnx/layer_norm_broadcast_scale:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | nn.cc from onnx_frontend.py:LayerNormalization | relax.nn.layer_norm requires the input gamma, beta, etc., to have size same as the lengths of the
  pipeline: unfused
onnx/layer_norm_statistics:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | LayerNormalization
  pipeline: unfused
  difference: shape
onnx/lp_pool_ceil_mode:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | LpPool
  pipeline: unfused
  difference: value
onnx/lrn_even_size:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | LRN
  pipeline: unfused
  difference: shape
onnx/lrn_float16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | op_common.h from onnx_frontend.py:LRN | Binary operators must have the same datatype for both operands
  pipeline: unfused
onnx/max_pool_indices:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:ONNXGraphImporter._construct_nodes | AssertionError: Missing outputs during conversion in MaxPool'
  pipeline: unfused
onnx/min_folded_empty:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:MultiInputBase | ValueError: operands could not be broadcast together with remapped shapes [original->remapped]: [N] and requested shape [N]'
  pipeline: unfused
onnx/one_hot_depth_vector:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:OneHot | TypeError: Mismatched type on argument #N when calling: `relax.op.one_hot'
  pipeline: unfused
onnx/one_hot_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | OneHot
  pipeline: unfused
  difference: dtype
onnx/optional_without_input:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:OptionalHasElement | ValueError: OptionalHasElement expects one input'
  pipeline: unfused
onnx/pad_wrap_after_crop:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | Pad
  pipeline: unfused
  difference: value
onnx/pool_after_runtime_slice:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | onnx_frontend.py:Pool | TypeError in ndim = len(input_shape)
  pipeline: unfused
onnx/pool_same_dynamic:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | onnx_frontend.py:Pool._get_input_spatial_shape | TypeError in return _np.array([int(d) for d in tensor.ty.shape], dtype="DTYPE")[N:]
  pipeline: unfused
onnx/prelu_scalar:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | op_common.cc from onnx_frontend.py:PRelu | In relax.nn.prelu, the input axis N is out of range
  pipeline: unfused
onnx/quantise_dynamic_axis:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | qdq.cc from onnx_frontend.py:QuantizeLinear | Size mismatch: relax.quantize: the input shape at dim N is NAME'
  pipeline: unfused
onnx/quantise_float16_to_uint16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | expr.cc from qdq.py:clip_cast | Literal value N exceeds maximum of DTYPE
  pipeline: unfused
onnx/reduce_empty:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | ReduceSum
  pipeline: unfused
  difference: value
onnx/reduce_l2_no_axes:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | ReduceL2
  pipeline: unfused
  difference: value
onnx/reduce_max_bool:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | a dtype has no largest or smallest value
  pipeline: unfused
onnx/resize_axes:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:Resize | IndexError: index N is out of bounds for axis N with size N'
  pipeline: unfused
onnx/resize_channels:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | Resize
  pipeline: unfused
  difference: shape
onnx/resize_fractional_scale:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | Resize
  pipeline: unfused
  difference: value
onnx/rms_norm_scale_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | RMSNormalization
  pipeline: unfused
  difference: dtype
onnx/rms_norm_two_axes:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | tensor.cc from rms_norm.py:rms_norm | Tensor dimension mismatch in read ndim = N, indices.size=N
  pipeline: unfused
onnx/roi_align_float16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | RoiAlign
  pipeline: unfused
  difference: dtype
onnx/scatter_fewer_indices:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | ScatterElements
  pipeline: unfused
  difference: value
onnx/sequence_insert_negative:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | SequenceConstruct + SequenceInsert
  pipeline: unfused
  difference: value
onnx/sign_unsigned:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | a negative constant is made unsigned
  pipeline: unfused
onnx/split_empty:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | LegalizeOps | transform.h from transform.py:split | split_indices must be sorted
  pipeline: unfused
onnx/standard_attention:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | onnx_frontend.py:Attention | KeyError: ''num_heads'''
  pipeline: unfused
onnx/suppression_runtime_limit:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | NonMaxSuppression
  pipeline: unfused
  difference: shape
onnx/top_k_old_opset:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | TopK
  pipeline: unfused
  difference: shape
onnx/unnamed_axes:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: run
  signature: error | run | builtin.cc | ErrorContext
  pipeline: unfused
onnx/upsample_nearest:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | Upsample
  pipeline: unfused
  difference: value
onnx/upsample_scales_operand:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | onnx_frontend.py:Upsample | TypeError in assert len(scales) == N
  pipeline: unfused
torch/addmm_zero_alpha:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | torch.addmm through torch
  pipeline: unfused
  difference: shape
torch/alpha_ignored:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | torch.add through torch
  pipeline: unfused
  difference: value
torch/any_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | torch.any through torch
  pipeline: unfused
  difference: dtype
torch/arange_backwards:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | op_common.cc from base_fx_graph_translator.py:BaseFXGraphImporter._binary_op | In an operator, the first input shape at dim N is EXPRESSION
  pipeline: unfused
torch/argsort_bfloat16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | argsort through torch
  pipeline: unfused
  difference: value
torch/celu_alpha:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | torch.celu after Export.partly_decomposed through torch
  pipeline: unfused
  difference: value
  passes:
  - Export.partly_decomposed
torch/clamp_broadcast:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | manipulate.cc from base_fx_graph_translator.py:BaseFXGraphImporter._clamp | broadcast_to expects the input tensor shape is broadcastable to the target shape
  pipeline: unfused
torch/clamp_integers:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | LegalizeOps | common.py:_call_topi_without_attr | RuntimeError: Cannot convert infinity to BigInt'
  pipeline: unfused
torch/convolution_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | nn.conv1d through torch
  pipeline: unfused
  difference: dtype
torch/cross_entropy_reduction:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | torch.cross_entropy after Export.partly_decomposed through torch
  pipeline: unfused
  difference: shape
  passes:
  - Export.partly_decomposed
torch/divide_by_size:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | op_common.h from base_fx_graph_translator.py:BaseFXGraphImporter._binary_op | Binary operators must have the same datatype for both operands
  pipeline: unfused
  passes:
  - Export.dynamic_shapes
torch/empty_like_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | astype after Export.partly_decomposed through torch
  pipeline: unfused
  difference: dtype
  passes:
  - Export.partly_decomposed
torch/grid_sample_layout:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | torch.grid_sample through torch
  pipeline: unfused
  difference: shape
torch/instance_norm_epsilon:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.instance_norm after Export.partly_decomposed through torch
  pipeline: unfused
  difference: value
  passes:
  - Export.partly_decomposed
torch/layer_norm_without_weight:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | base_fx_graph_translator.py:BaseFXGraphImporter._layer_norm | KeyError: None'
  pipeline: unfused
  passes:
  - Export.partly_decomposed
torch/linspace_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | torch.linspace after Export.partly_decomposed through torch
  pipeline: unfused
  difference: dtype
  passes:
  - Export.partly_decomposed
torch/lstm_states:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | torch.lstm after Export.partly_decomposed through torch
  pipeline: unfused
  difference: shape
  passes:
  - Export.partly_decomposed
torch/max_pool_indices:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | torch.max_pool2d_with_indices through torch
  pipeline: unfused
  difference: dtype
torch/new_zeros_dtype:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | zeros_like after Export.partly_decomposed through torch
  pipeline: unfused
  difference: dtype
  passes:
  - Export.partly_decomposed
torch/number_and_constant:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: error | build | op_common.h from base_fx_graph_translator.py:BaseFXGraphImporter._div | Binary operators must have the same datatype for both operands
  pipeline: unfused
torch/roll_empty:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | base_fx_graph_translator.py:BaseFXGraphImporter._roll | ZeroDivisionError: integer modulo by zero'
  pipeline: unfused
  passes:
  - Export.partly_decomposed
torch/selu_scale:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.selu through torch
  pipeline: unfused
  difference: value
torch/std_correction:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | torch.std after Export.partly_decomposed through torch
  pipeline: unfused
  difference: value
  passes:
  - Export.partly_decomposed
torch/tensor_of_sizes:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | exported_program_translator.py:ExportedProgramImporter._scalar_tensor | ValueError: value has to be scalar or Tensor'
  pipeline: unfused
torch/trilinear_indexing:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: build
  signature: 'error | build | manipulate.cc from base_fx_graph_translator.py:BaseFXGraphImporter._index_tensor | index_tensor: cannot broadcast index shapes'
  pipeline: unfused
gpu/acos_suffix:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: source
  signature: 'error | source | OpenCL C: no NAME'
  pipeline: fused
  target: opencl
gpu/adreno_fold_constant:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | an argument is on the wrong device
  pipeline: fused
  target: qcom/adreno-opencl-texture
  passes:
  - LegalizeOps
gpu/adreno_median:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | SpecializePrimFuncBasedOnCallSite | specialize.cc | The buffer NAME mismatched
  pipeline: fused
  target: qcom/adreno-opencl-texture
gpu/bfloat16_address:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: source
  signature: 'error | source | OpenCL C: cannot take the address of an rvalue of type TYPE'
  pipeline: fused
  target: opencl
gpu/conv_row_kernel:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ApplyDefaultSchedule | gpu/gemv.py:GEMV.sch_inner_reduction | AttributeError in assert sch.get(ts_o).extent.value == N
  pipeline: fused
  target: cuda
gpu/default_schedule_softmax:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | DefaultGPUSchedule | utils.h | Duplicated block name root in function main not supported!
  pipeline: fused
  target: cuda
  passes:
  - DefaultGPUSchedule
gpu/empty_elementwise:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ApplyDefaultSchedule | const_fold.h from gpu/fallback.py:Fallback.apply | Divide by zero
  pipeline: fused
  target: cuda
gpu/epilogue_in_reduction:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | nn.conv1d + sigmoid | opencl
  pipeline: fused
  difference: value
  target: opencl
gpu/float64_constant:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | multiply | opencl
  pipeline: fused
  difference: value
  target: opencl
gpu/inplace_scalar:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ApplyDefaultSchedule | concrete_schedule.cc from gpu/fallback.py:Fallback.apply | The queried subtree root tirx.For#N in SRef tree does not have compact dataflow, because its child
  pipeline: fused
  target: cuda
  passes:
  - DataflowUseInplaceCalls
gpu/int8_vector:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | matmul after MetaSchedule | opencl
  pipeline: fused
  difference: value
  target: opencl
  passes:
  - MetaSchedule
gpu/low_batch_gemv:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | matmul after DLight.LowBatchGEMV | opencl
  pipeline: fused
  difference: value
  target: opencl
  passes:
  - DLight.LowBatchGEMV
gpu/mean_of_vector:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | ApplyDefaultSchedule | reduction.cc from gpu/reduction.py:Reduction._sch_inner_reduction | block_realize == old_block_realize_.get[N]
  pipeline: fused
  target: opencl
gpu/median_packed_call:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | codegen_c.cc | Unresolved call tirx.tvm_call_packed
  pipeline: fused
  target: cuda
gpu/merge_static_memory:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | s_tir.MergeSharedMemoryAllocations | merge_shared_memory_allocations.cc | (it != scope.buffer_byte_offsets.end[N])
  pipeline: fused
  target: cuda
  passes:
  - Config.merge_static_smem
gpu/metal_wide_vector:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | codegen_metal.cc | Cannot convert type DTYPE to Metal type
  pipeline: fused
  target: metal
  passes:
  - MetaSchedule
gpu/nested_local_memory:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: source
  signature: 'error | source | OpenCL C: variables in the local address space can only be declared in the outermost scope'
  pipeline: fused
  target: opencl
  passes:
  - Config.disable_storage_rewrite
gpu/round_bfloat16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: source
  signature: 'error | source | NVRTC: identifier "hnearbyint" is undefined'
  pipeline: fused
  target: nvidia/nvidia-a100
gpu/scan_local_race:
  compiler: TVM
  version: 0.27.0.post1
  verdict: mismatch
  stage: kernels
  signature: mismatch | kernels | wrong value | cumsum | opencl
  pipeline: fused
  difference: value
  target: opencl
gpu/sort_webgpu:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | codegen_webgpu.cc | blockIdx.z is not supported in WebGPU to accomodate large blockIdx.x
  pipeline: fused
  target: webgpu
gpu/tan_float16:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | codegen_c.cc | Unresolved call NAME
  pipeline: fused
  target: opencl
gpu/tensor_core_int8:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | s_tir.InjectSoftwarePipeline | inject_software_pipeline.cc | (it != fragment_info_.end[N])
  pipeline: fused
  target: nvidia/nvidia-a100
gpu/transpose_rule_median:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: 'error | compile | ApplyDefaultSchedule | gpu/transpose.py:Transpose.is_transpose | ValueError: Cannot use and / or / not operator to Expr, hint: use tvm.tirx.all / tvm.tirx.any'
  pipeline: fused
  target: cuda
  passes:
  - DLight.Transpose
gpu/transpose_symbolic:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: compile
  signature: error | compile | codegen_cuda.cc | Can only handle constant size stack allocation for now
  pipeline: fused
  target: cuda
  passes:
  - DLight.Transpose
gpu/empty_read:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: kernels
  signature: error | kernels | invalid read in global memory, by Oclgrind | nn.selu | opencl
  pipeline: fused
  target: opencl
gpu/exclusive_scan_race:
  compiler: TVM
  version: 0.27.0.post1
  verdict: error
  stage: kernels
  signature: error | kernels | write-write data race in global memory, by Oclgrind | cumsum | opencl
  pipeline: fused
  target: opencl
onnxruntime/argmax_negative_scale:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | QDQSelectorActionTransformer | wrong value | ArgMax + DequantizeLinear
  pipeline: extended
  difference: value
onnxruntime/blockwise_weights_outside_branch:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: compile
  signature: 'error | compile | QDQSelectorActionTransformer | qdq_actions.cc | OnlyWhenOptimised: FAIL : Missing required weight: w for node:'
  pipeline: extended
onnxruntime/einsum_empty_integer_crash:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: crash
  stage: run
  signature: crash | run | killed by signal 8 (Floating point exception) | Einsum
  pipeline: 'off'
onnxruntime/fast_gelu_half_read_by_branch:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | FastGeluFusion | ort_value.h | OnlyWhenOptimised: FAIL : Non-zero status code returned while running If node. Non-zero status code returned while running Identity node. IsTensorSequence[N] wa'
  pipeline: extended
onnxruntime/gathered_range_negative:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | GatherToSliceFusion | wrong shape
  pipeline: extended
  difference: shape
onnxruntime/gelu_constant_adds_axis:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | GeluFusionL1 | wrong shape
  pipeline: basic
  difference: shape
onnxruntime/gemm_transpose_exposed:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: compile
  signature: 'error | compile | GemmTransposeFusion | OnlyWhenOptimised: Failed to find node output or a constant initializer producing output: g.'
  pipeline: basic
onnxruntime/idle_casts_read_by_branch:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | ort_value.h | Fail: FAIL : Non-zero status code returned while running If node. Non-zero status code returned while running Identity node. IsTensorSequence[N] was false. Tryi'
  pipeline: 'off'
onnxruntime/integer_product_row_scale:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | MatMulIntegerToFloatFusion | wrong value
  pipeline: extended
  difference: value
onnxruntime/integer_product_scale_adds_axes:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | MatMulIntegerToFloatFusion | wrong shape
  pipeline: extended
  difference: shape
onnxruntime/integer_reciprocal_product:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | DivMulFusion | wrong value
  pipeline: basic
  difference: value
onnxruntime/layer_norm_reversed_subtraction:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | LayerNormFusionL1 | wrong value
  pipeline: basic
  difference: value
onnxruntime/log_softmax_double_nan:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong nan | LogSoftmax
  pipeline: 'off'
  difference: nan
onnxruntime/matmul_batch_norm_exposed:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: compile
  signature: 'error | compile | MatMul_BatchNormalization_Fusion | OnlyWhenOptimised: Failed to find node output or a constant initializer producing output: t.'
  pipeline: basic
onnxruntime/matmul_batch_norm_mixed_dtypes:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: compile
  signature: 'error | compile | MatMul_BatchNormalization_Fusion | tensor.h | OnlyWhenOptimised: FAIL : Exception during initialization: utils::IsPrimitiveDataType<T>(dtype_) was false. Tensor type mismatch. T !=N11onnxruntime17PrimitiveD'
  pipeline: basic
onnxruntime/matmul_uint32_empty:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | tensor.h | Fail: FAIL : Non-zero status code returned while running MatMul node. utils::IsPrimitiveDataType<T>(dtype_) was false. Tensor type mismatch. T !=N11onnxruntime1'
  pipeline: 'off'
onnxruntime/pad_axes_between_transposes:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | TransposeOptimizer | OnlyWhenOptimised: INVALID_ARGUMENT : Non-zero status code returned while running Gather node. indices element out of data bounds, idx=N must be within the incl'
  pipeline: basic
onnxruntime/pad_wrap_empty:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | Fail: FAIL : Non-zero status code returned while running Pad node. Unexpected mode of N'
  pipeline: 'off'
onnxruntime/pool_same_dilated:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | MaxPool
  pipeline: 'off'
  difference: shape
onnxruntime/propagation_without_zero_point:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | QDQPropagationTransformer | wrong value
  pipeline: basic
  difference: value
onnxruntime/quantised_gemm_bias_scale:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | QDQSelectorActionTransformer | wrong value | DequantizeLinear + Gemm
  pipeline: extended
  difference: value
onnxruntime/quantised_matmul_row_scales:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | QDQSelectorActionTransformer | dynamic_quantize_matmul.cc | OnlyWhenOptimised: FAIL : Non-zero status code returned while running MatMulIntegerToFloat node. IsBQuantParamSupported(b_zp_constant_tensor->Shape[N], b_tensor'
  pipeline: extended
onnxruntime/quantised_where_runtime_zero:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: crash
  stage: compile
  signature: crash | compile | QDQSelectorActionTransformer | killed by signal 11 (Segmentation fault)
  pipeline: extended
onnxruntime/reciprocal_product_after_idle_node:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: compile
  signature: 'error | compile | DivMulFusion | OnlyWhenOptimised: INVALID_ARGUMENT : Invalid model. Node input NAME is not a graph input, initializer, or output of a previous node.'
  pipeline: basic
onnxruntime/relu_clip_integer:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: compile
  signature: 'error | compile | FuseReluClip | relu_clip_fusion.cc | OnlyWhenOptimised: FAIL : Exception during initialization: Unexpected data type for Clip NAME input of N'
  pipeline: basic
onnxruntime/relu_quantise_negative_scale:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | ReluQuantRewrite | wrong value
  pipeline: extended
  difference: value
onnxruntime/resize_cubic_after_transpose:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | TransposeOptimizer_CPUExecutionProvider | upsamplebase.h | OnlyWhenOptimised: FAIL : Non-zero status code returned while running Resize node. NAME mode only supports: * N-D inputs [N] or * N-D inputs with the correspond'
  pipeline: extended
onnxruntime/resize_scale_keeps_size:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | Resize
  pipeline: 'off'
  difference: value
onnxruntime/rms_norm_dropped_axis:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | SimplifiedLayerNormFusion | wrong value
  pipeline: extended
  difference: value
onnxruntime/rms_norm_scale_first:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: compile
  signature: 'error | compile | SimplifiedLayerNormFusion | OnlyWhenOptimised: INVALID_ARGUMENT : Invalid model. Node input NAME is not a graph input, initializer, or output of a previous node.'
  pipeline: extended
onnxruntime/signed_propagation_output_dtype:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: compile
  signature: 'error | compile | QDQS8ToU8Transformer | OnlyWhenOptimised: FAIL : Node NAME Op (QuantizeLinear) [TypeInferenceError] output_dtype INT8 does not match y_zero_point type UINT8.'
  pipeline: extended
onnxruntime/skip_norm_broadcast_scale:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | SkipLayerNormFusion | OnlyWhenOptimised: INVALID_ARGUMENT : Non-zero status code returned while running SkipLayerNormalization node. Last dimension of gamma and input does not match'
  pipeline: extended
onnxruntime/skip_norm_ignores_axis:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | SkipLayerNormFusion | wrong value
  pipeline: extended
  difference: value
onnxruntime/slice_backwards_int_max:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong shape | Slice
  pipeline: 'off'
  difference: shape
onnxruntime/squeeze_empty_name:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: error
  stage: run
  signature: 'error | run | squeeze.h | Fail: FAIL : Non-zero status code returned while running Squeeze node. axes_tensor != nullptr was false. Axes input is null'
  pipeline: 'off'
onnxruntime/transpose_read_by_branch:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: crash
  stage: compile
  signature: 'crash | compile | QDQPropagationTransformer | killed by signal N (Aborted): PATH:N: constexpr std::vector<_Tp, _Alloc>::reference std::vector<_Tp, _Alloc>::operator[N](size_type) [with _Tp = onnxruntime::No'
  pipeline: basic
onnxruntime/transposed_matrix_times_vector:
  compiler: ONNX Runtime
  version: 1.32.0
  verdict: mismatch
  stage: check
  signature: mismatch | check | MatmulTransposeFusion | wrong value
  pipeline: extended
  difference: value
inductor/addcmul_integers:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong dtype | torch.addcmul + torch.clamp
  pipeline: static
  difference: dtype
inductor/argmax_transposed:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | argmax + multiply + permute_dims
  pipeline: static
  difference: value
inductor/copy_saved_for_backward:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: error
  stage: run
  signature: 'error | run | inductor | runtime_wrappers.py:_AOTDispatchAutogradFunctionFactory.build | RuntimeError: one of the variables needed for gradient computation has been modified by an inplace operation: [torch.HalfTensor [N]], which is output N of torch'
  pipeline: backward
inductor/freezing_mutation:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: mismatch
  stage: check
  signature: mismatch | check | inductor | wrong mutation | no operator after Inductor.freezing
  pipeline: static
  difference: mutation
  passes:
  - Inductor.freezing
inductor/freezing_transposed_bias:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: error
  stage: compile
  signature: 'error | compile | inductor | fake_impls.py:conv | RuntimeError: Given transposed=N, weight of size [N], expected bias to be N-dimensional with N elements, but got bias of size [N] instead'
  pipeline: static
  passes:
  - Inductor.freezing
inductor/gradient_after_mutation:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong gradient | dequantize
  pipeline: backward
  difference: gradient
inductor/output_view_overwritten:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: mismatch
  stage: check
  signature: mismatch | check | wrong value | concat + divide + sqrt + strided_slice
  pipeline: backward
  difference: value
inductor/scalar_mutation:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: mismatch
  stage: check
  signature: mismatch | check | aot_autograd | wrong mutation | no operator
  pipeline: static
  difference: mutation
inductor/strided_input_in_place:
  compiler: Inductor
  version: 2.13.0+cpu
  verdict: error
  stage: run
  signature: 'error | run | aot_autograd | runtime_wrappers.py:_AOTDispatchAutogradFunctionFactory.build | RuntimeError: one of the variables needed for gradient computation has been modified by an inplace operation: [torch.HalfTensor [N]] is at version N; expected v'
  pipeline: backward
