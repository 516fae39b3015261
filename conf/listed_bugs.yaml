# Written by `python benchmarks/bug_list.py write`. Do not edit.
- name: relax/norm_ignores_center
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.layer_norm
- name: relax/resize_float64
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | image.resize2d
- name: relax/argmax_lowest
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | argmax
- name: relax/collapse_empty
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | collapse_sum_to
  - mismatch | check | wrong value | ReduceSum
  link: https://github.com/apache/tvm/issues/19578
- name: relax/batch_norm_float16
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | nn.batch_norm
- name: relax/attention_float16
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | nn.attention_bias
- name: relax/attention_meta_schedule
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.attention after MetaSchedule
- name: relax/reverse_compute_at_pool
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.avg_pool2d after Schedule.reverse_compute_at
- name: relax/partition_reduction
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | std after Schedule.loop_partition
- name: relax/reindex_cache_split
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | minimum after Schedule.reindex_cache_read, Schedule.split
- name: relax/cache_index_pool
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.global_avg_pool2d after Schedule.cache_index, Schedule.cache_write
- name: relax/decompose_padding
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.conv2d after Schedule.decompose_padding, Schedule.decompose_reduction, Schedule.reindex_cache_read, Schedule.reindex_cache_write
- name: relax/expand_matmul_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | add + matmul after ExpandMatmulOfSum
  - mismatch | check | wrong dtype | matmul + take after ReorderTakeAfterMatmul
  link: https://github.com/apache/tvm/issues/20198
- name: relax/inline_branches
  compiler: TVM
  signatures:
  - crash | run | tvm::runtime::memory::StorageObj::AllocTensor | killed by signal 11 (Segmentation fault) | if + negative + nn.gelu + sigmoid + tanh after InlinePrivateFunctions
  link: https://github.com/apache/tvm/issues/20191
- name: relax/pixel_shuffle_symbolic
  compiler: TVM
  signatures:
  - crash | build | killed by signal 11 (Segmentation fault) | nn.pixel_shuffle
- name: relax/split_past_end
  compiler: TVM
  signatures:
  - oom | run | split
- name: relax/pixel_shuffle
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | nn.py:_nn_pixel_shuffle | AttributeError in return bb.call_te(topi.nn.pixel_shuffle, call.args[N], upscale_factor=upscale_factor)
- name: relax/rms_norm_all_axes
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | tensor.cc from rms_norm.py:rms_norm | Tensor dimension mismatch in read ndim = N, indices.size=N
- name: relax/meshgrid_xy
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | the result's type changed | meshgrid after LegalizeOps
  patterns:
  - type changed \| meshgrid after LegalizeOps$
- name: relax/float16_intrinsic
  compiler: TVM
  signatures:
  - error | compile | LLVM gets an unknown intrinsic
  link: https://github.com/apache/tvm/issues/17487
- name: relax/resize_symbolic
  compiler: TVM
  signatures:
  - 'error | compile | LegalizeOps | resize.py:can_convert_multiply_to_intdiv | AttributeError in if div.value % N != N:'
- name: relax/resize_align_corners
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | const_fold.h from resize.py:get_inx | Divide by zero
- name: relax/slice_negative_axis
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | transform.h from transform.py:strided_slice | axis < src_tensor_dim
- name: relax/reversed_slice
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | strided_slice.h from transform.py:strided_slice | Input [Begin=N, End=N] is invalid for axis=N
  link: https://github.com/apache/tvm/issues/17768
- name: relax/reversed_dynamic_slice
  compiler: TVM
  signatures:
  - error | run | builtin.cc | ErrorContext match_cast
- name: relax/mod_bfloat16
  compiler: TVM
  signatures:
  - 'error | compile | tirx.BF16StorageLegalize | stmt.cc | dtype mismatch on BufferStore: buffer''s dtype is `DTYPE`, the lanes of indexing are: `N`, the scalability'
- name: relax/argmin_bfloat16
  compiler: TVM
  signatures:
  - error | compile | tirx.BF16ComputeLegalize | stmt.cc | (ffi::StructuralEqual[N](value->ty, var->ty))
- name: relax/closure_result
  compiler: TVM
  signatures:
  - error | compile | LowerRuntimeBuiltin | block_builder.cc | The type of Tuple must be TupleType
- name: relax/empty_constant
  compiler: TVM
  signatures:
  - error | run | a stored tensor cannot be loaded
- name: relax/empty_expand_dims
  compiler: TVM
  signatures:
  - 'error | compile | RewriteDataflowReshape | IndexError: Index N out of bounds N'
- name: relax/cache_write_scatter
  compiler: TVM
  signatures:
  - crash | run | killed by signal 11 (Segmentation fault) | scatter_nd after Schedule.cache_write
- name: relax/partition_segfault
  compiler: TVM
  signatures:
  - crash | compile | tvm::s_tir::LoopPartition | killed by signal 11 (Segmentation fault)
- name: relax/reindex_scalar
  compiler: TVM
  signatures:
  - crash | compile | tvm::s_tir::ReIndex | killed by signal 11 (Segmentation fault)
- name: relax/merge_twice
  compiler: TVM
  signatures:
  - crash | compile | tvm::s_tir::Merge | killed by signal 11 (Segmentation fault)
- name: relax/convert_layout_squeeze
  compiler: TVM
  signatures:
  - oom | compile | squeeze after ConvertLayout
- name: relax/convert_layout_stack
  compiler: TVM
  signatures:
  - 'error | compile | ConvertLayout | InternalError: basic_string::replace: __pos (which is N) > this->size[N] (which is N)'
- name: relax/convert_layout_dropout
  compiler: TVM
  signatures:
  - error | compile | ConvertLayout | nested_msg.h | Expected nested to match tuple
- name: relax/convert_layout_variance
  compiler: TVM
  signatures:
  - error | compile | ConvertLayout | infer_layout_utils.cc | Invalid SLayout:can't find u in source layout
- name: relax/convert_layout_split
  compiler: TVM
  signatures:
  - error | compile | ConvertLayout | manipulate.cc | Invalid Call
- name: relax/fold_shape_function
  compiler: TVM
  signatures:
  - error | compile | shape_func is called but not defined
- name: relax/fold_batch_norm_float64
  compiler: TVM
  signatures:
  - error | compile | FoldBatchnormToConv2D | op_common.h from rewrite.py:rewrite_call | Binary operators must have the same datatype for both operands
- name: relax/parallel_matmul_constant
  compiler: TVM
  signatures:
  - 'error | compile | CombineParallelMatmul | TypeError: Cannot treat type TYPE as type `ir.Var`'
- name: relax/parallel_matmul_vector
  compiler: TVM
  signatures:
  - error | compile | CombineParallelMatmul | op_common.cc | In relax.split, the input axis N is out of range
  link: https://github.com/apache/tvm/issues/20197
- name: relax/expand_matmul_broadcast
  compiler: TVM
  signatures:
  - error | compile | ExpandMatmulOfSum | linear_algebra.cc | Matmul requires the reduction length of the operands to be equal
- name: relax/matmul_order_dtype
  compiler: TVM
  signatures:
  - error | compile | AdjustMatmulOrder | op_common.h | Binary operators must have the same datatype for both operands
- name: relax/transpose_matmul_output
  compiler: TVM
  signatures:
  - error | compile | FuseTransposeMatmul | fuse_transpose_matmul.py:_TransposeMatmulFuser.visit_call_ | AttributeError in out_dtype = function.ret_ty.dtype
- name: relax/mixed_precision_outer
  compiler: TVM
  signatures:
  - error | compile | ToMixedPrecision | to_mixed_precision.cc | (attr_map.count(op))
- name: relax/gradient_triu
  compiler: TVM
  signatures:
  - error | compile | Gradient | gradient.cc | partials number != inputs number
- name: relax/gradient_concat
  compiler: TVM
  signatures:
  - error | compile | Gradient | nested_msg.h | Expected nested to match tuple
- name: relax/inline_closure
  compiler: TVM
  signatures:
  - 'error | compile | evaluator.py from parser.py:visit_ann_assign | DiagnosticError: error: Undefined variable: NAME'
- name: relax/print_nan
  compiler: TVM
  signatures:
  - 'error | compile | expr.py from parser.py:visit_ann_assign | DiagnosticError: error: value has to be scalar or Tensor'
- name: relax/cache_index_dtype
  compiler: TVM
  signatures:
  - error | compile | s_tir.StmtSimplify | expr.cc | mismatched types. DTYPE vs. DTYPE
- name: relax/dlight_gemv
  compiler: TVM
  signatures:
  - error | compile | ApplyDefaultSchedule | gemv.py:normalize | assert s_loops
- name: onnx/resize_fractional_scale
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | Resize
  link: https://github.com/apache/tvm/issues/19570
- name: onnx/resize_channels
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | Resize
- name: onnx/upsample_nearest
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | Upsample
  link: https://github.com/apache/tvm/pull/20415
- name: onnx/gemm_integer_alpha
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | Gemm
- name: onnx/sequence_insert_negative
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | SequenceConstruct + SequenceInsert
- name: onnx/lp_pool_ceil_mode
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | LpPool
- name: onnx/is_inf_one_sign
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | IsInf
- name: onnx/top_k_old_opset
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | TopK
- name: onnx/one_hot_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | OneHot
- name: onnx/folded_power_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | Pow
- name: onnx/scatter_fewer_indices
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | ScatterElements
  link: https://github.com/apache/tvm/issues/20182
- name: onnx/suppression_runtime_limit
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | NonMaxSuppression
- name: onnx/expand_runtime_shape
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | Expand
- name: onnx/batch_norm_running_mean
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | BatchNormalization
- name: onnx/dropout_mask_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | Dropout
- name: onnx/rms_norm_scale_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | RMSNormalization
- name: onnx/reduce_l2_no_axes
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | ReduceL2
- name: onnx/lrn_even_size
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | LRN
- name: onnx/layer_norm_statistics
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | LayerNormalization
- name: onnx/conv_transpose_output_shape
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | ConvTranspose
- name: onnx/flatten_empty
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | Flatten after Import.shape_dict
- name: onnx/grid_sample_float16
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | GridSample
- name: onnx/roi_align_float16
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | RoiAlign
- name: onnx/cast_saturation
  compiler: TVM
  signatures:
  - mismatch | check | wrong nan | Cast
- name: onnx/unnamed_axes
  compiler: TVM
  signatures:
  - error | run | builtin.cc | ErrorContext
- name: onnx/upsample_scales_operand
  compiler: TVM
  signatures:
  - error | build | onnx_frontend.py:Upsample | TypeError in assert len(scales) == N
  link: https://github.com/apache/tvm/pull/20415
- name: onnx/resize_axes
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:Resize | IndexError: index N is out of bounds for axis N with size N'
- name: onnx/lrn_float16
  compiler: TVM
  signatures:
  - error | build | op_common.h from onnx_frontend.py:LRN | Binary operators must have the same datatype for both operands
- name: onnx/one_hot_depth_vector
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:OneHot | TypeError: Mismatched type on argument #N when calling: `relax.op.one_hot'
- name: onnx/layer_norm_broadcast_scale
  compiler: TVM
  signatures:
  - error | build | nn.cc from onnx_frontend.py:LayerNormalization | relax.nn.layer_norm requires the input gamma, beta, etc., to have size same as the lengths of the
- name: onnx/constant_of_scalar_shape
  compiler: TVM
  signatures:
  - error | build | manipulate.cc from onnx_frontend.py:ConstantOfShape | broadcast_to expects the input shape to have the number of ndim at least as the input
- name: onnx/prelu_scalar
  compiler: TVM
  signatures:
  - error | build | op_common.cc from onnx_frontend.py:PRelu | In relax.nn.prelu, the input axis N is out of range
- name: onnx/min_folded_empty
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:MultiInputBase | ValueError: operands could not be broadcast together with remapped shapes [original->remapped]: [N] and requested shape [N]'
- name: onnx/expand_empty
  compiler: TVM
  signatures:
  - error | build | onnx_frontend.py:Expand | AttributeError in data_shape = [dim.value for dim in data.ty.shape]
- name: onnx/split_empty
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | transform.h from transform.py:split | split_indices must be sorted
- name: onnx/quantise_dynamic_axis
  compiler: TVM
  signatures:
  - 'error | build | qdq.cc from onnx_frontend.py:QuantizeLinear | Size mismatch: relax.quantize: the input shape at dim N is NAME'
- name: onnx/quantise_float16_to_uint16
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | expr.cc from qdq.py:clip_cast | Literal value N exceeds maximum of DTYPE
- name: onnx/optional_without_input
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:OptionalHasElement | ValueError: OptionalHasElement expects one input'
- name: onnx/erase_from_split
  compiler: TVM
  signatures:
  - error | build | onnx_frontend.py:SequenceErase | TypeError in seq_len = len(input_sequence)
- name: onnx/pool_after_runtime_slice
  compiler: TVM
  signatures:
  - error | build | onnx_frontend.py:Pool | TypeError in ndim = len(input_shape)
- name: onnx/divide_by_float_zero
  compiler: TVM
  signatures:
  - error | compile | folding a constant refuses to divide a float by zero
- name: onnx/sign_unsigned
  compiler: TVM
  signatures:
  - error | compile | a negative constant is made unsigned
- name: onnx/reduce_max_bool
  compiler: TVM
  signatures:
  - error | compile | a dtype has no largest or smallest value
- name: onnx/equal_booleans
  compiler: TVM
  signatures:
  - error | compile | codegen_llvm.cc | LLVM module verification failed with the following errors
- name: onnx/default_input_as_parameter
  compiler: TVM
  signatures:
  - error | compile | VMShapeLower | udchain.cc | Variable NAME was used before its definition
- name: onnx/expand_parameter_shape
  compiler: TVM
  signatures:
  - error | compile | a size is never computed
- name: torch/alpha_ignored
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | torch.add through torch
- name: torch/selu_scale
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.selu through torch
- name: torch/convolution_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | nn.conv1d through torch
  patterns:
  - \| wrong dtype \| (matmul|nn\.dense|nn\.conv\dd(_transpose)?) through torch$
- name: torch/grid_sample_layout
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | torch.grid_sample through torch
- name: torch/max_pool_indices
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | torch.max_pool2d_with_indices through torch
- name: torch/any_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | torch.any through torch
- name: torch/addmm_zero_alpha
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | torch.addmm through torch
- name: torch/argsort_bfloat16
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | argsort through torch
- name: torch/std_correction
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | torch.std after Export.partly_decomposed through torch
- name: torch/celu_alpha
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | torch.celu after Export.partly_decomposed through torch
- name: torch/instance_norm_epsilon
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.instance_norm after Export.partly_decomposed through torch
- name: torch/cross_entropy_reduction
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | torch.cross_entropy after Export.partly_decomposed through torch
- name: torch/lstm_states
  compiler: TVM
  signatures:
  - mismatch | check | wrong shape | torch.lstm after Export.partly_decomposed through torch
- name: torch/linspace_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | torch.linspace after Export.partly_decomposed through torch
- name: torch/new_zeros_dtype
  compiler: TVM
  signatures:
  - mismatch | check | wrong dtype | zeros_like after Export.partly_decomposed through torch
  - mismatch | check | wrong dtype | astype after Export.partly_decomposed through torch
- name: torch/number_and_constant
  compiler: TVM
  signatures:
  - error | build | op_common.h from base_fx_graph_translator.py:BaseFXGraphImporter._div | Binary operators must have the same datatype for both operands
- name: torch/clamp_broadcast
  compiler: TVM
  signatures:
  - error | build | manipulate.cc from base_fx_graph_translator.py:BaseFXGraphImporter._clamp | broadcast_to expects the input tensor shape is broadcastable to the target shape
- name: torch/clamp_integers
  compiler: TVM
  signatures:
  - 'error | compile | LegalizeOps | common.py:_call_topi_without_attr | RuntimeError: Cannot convert infinity to BigInt'
- name: torch/trilinear_indexing
  compiler: TVM
  signatures:
  - 'error | build | manipulate.cc from base_fx_graph_translator.py:BaseFXGraphImporter._index_tensor | index_tensor: cannot broadcast index shapes'
- name: torch/arange_backwards
  compiler: TVM
  signatures:
  - error | build | op_common.cc from base_fx_graph_translator.py:BaseFXGraphImporter._binary_op | In an operator, the first input shape at dim N is EXPRESSION
- name: torch/tensor_of_sizes
  compiler: TVM
  signatures:
  - 'error | build | exported_program_translator.py:ExportedProgramImporter._scalar_tensor | ValueError: value has to be scalar or Tensor'
- name: torch/divide_by_size
  compiler: TVM
  signatures:
  - error | build | op_common.h from base_fx_graph_translator.py:BaseFXGraphImporter._binary_op | Binary operators must have the same datatype for both operands
- name: torch/layer_norm_without_weight
  compiler: TVM
  signatures:
  - 'error | build | base_fx_graph_translator.py:BaseFXGraphImporter._layer_norm | KeyError: None'
- name: torch/roll_empty
  compiler: TVM
  signatures:
  - 'error | build | base_fx_graph_translator.py:BaseFXGraphImporter._roll | ZeroDivisionError: integer modulo by zero'
- name: gpu/epilogue_in_reduction
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.conv1d + sigmoid | opencl
- name: gpu/scan_local_race
  compiler: TVM
  signatures:
  - mismatch | kernels | wrong value | cumsum | opencl
- name: gpu/float64_constant
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | multiply | opencl
- name: gpu/low_batch_gemv
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | matmul after DLight.LowBatchGEMV | opencl
- name: gpu/int8_vector
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | matmul after MetaSchedule | opencl
- name: gpu/acos_suffix
  compiler: TVM
  signatures:
  - 'error | source | OpenCL C: no NAME'
  - error | compile | codegen_c.cc | Unresolved call NAME
- name: gpu/round_bfloat16
  compiler: TVM
  signatures:
  - 'error | source | NVRTC: identifier "hnearbyint" is undefined'
- name: gpu/bfloat16_address
  compiler: TVM
  signatures:
  - 'error | source | OpenCL C: cannot take the address of an rvalue of type TYPE'
- name: gpu/mean_of_vector
  compiler: TVM
  signatures:
  - error | compile | ApplyDefaultSchedule | reduction.cc from gpu/reduction.py:Reduction._sch_inner_reduction | block_realize == old_block_realize_.get[N]
  link: https://github.com/apache/tvm/issues/20061
- name: gpu/conv_row_kernel
  compiler: TVM
  signatures:
  - error | compile | ApplyDefaultSchedule | gpu/gemv.py:GEMV.sch_inner_reduction | AttributeError in assert sch.get(ts_o).extent.value == N
  link: https://github.com/apache/tvm/issues/20047
- name: gpu/median_packed_call
  compiler: TVM
  signatures:
  - error | compile | codegen_c.cc | Unresolved call tirx.tvm_call_packed
- name: gpu/tensor_core_int8
  compiler: TVM
  signatures:
  - error | compile | s_tir.InjectSoftwarePipeline | inject_software_pipeline.cc | (it != fragment_info_.end[N])
- name: gpu/sort_webgpu
  compiler: TVM
  signatures:
  - error | compile | codegen_webgpu.cc | blockIdx.z is not supported in WebGPU to accomodate large blockIdx.x
- name: gpu/adreno_median
  compiler: TVM
  signatures:
  - error | compile | SpecializePrimFuncBasedOnCallSite | specialize.cc | The buffer NAME mismatched
- name: gpu/empty_elementwise
  compiler: TVM
  signatures:
  - error | compile | ApplyDefaultSchedule | const_fold.h from gpu/fallback.py:Fallback.apply | Divide by zero
  link: https://github.com/apache/tvm/issues/20279
- name: gpu/default_schedule_softmax
  compiler: TVM
  signatures:
  - error | compile | DefaultGPUSchedule | utils.h | Duplicated block name root in function main not supported!
- name: gpu/merge_static_memory
  compiler: TVM
  signatures:
  - error | compile | s_tir.MergeSharedMemoryAllocations | merge_shared_memory_allocations.cc | (it != scope.buffer_byte_offsets.end[N])
- name: gpu/inplace_scalar
  compiler: TVM
  signatures:
  - error | compile | ApplyDefaultSchedule | concrete_schedule.cc from gpu/fallback.py:Fallback.apply | The queried subtree root tirx.For#N in SRef tree does not have compact dataflow, because its child
- name: gpu/transpose_symbolic
  compiler: TVM
  signatures:
  - error | compile | codegen_cuda.cc | Can only handle constant size stack allocation for now
- name: gpu/transpose_rule_median
  compiler: TVM
  signatures:
  - 'error | compile | ApplyDefaultSchedule | gpu/transpose.py:Transpose.is_transpose | ValueError: Cannot use and / or / not operator to Expr, hint: use tvm.tirx.all / tvm.tirx.any'
- name: gpu/adreno_fold_constant
  compiler: TVM
  signatures:
  - error | compile | an argument is on the wrong device
- name: gpu/exclusive_scan_race
  compiler: TVM
  signatures:
  - error | kernels | write-write data race in global memory, by Oclgrind | cumsum | opencl
- name: gpu/empty_read
  compiler: TVM
  signatures:
  - error | kernels | invalid read in global memory, by Oclgrind | nn.selu | opencl
  link: https://github.com/apache/tvm/issues/20278
- name: onnxruntime/transposed_matrix_times_vector
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | MatmulTransposeFusion | wrong value
- name: onnxruntime/skip_norm_ignores_axis
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | SkipLayerNormFusion | wrong value
- name: onnxruntime/layer_norm_reversed_subtraction
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | LayerNormFusionL1 | wrong value
- name: onnxruntime/rms_norm_dropped_axis
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | SimplifiedLayerNormFusion | wrong value
  link: https://github.com/microsoft/onnxruntime/pull/31144
- name: onnxruntime/gelu_constant_adds_axis
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | GeluFusionL1 | wrong shape
- name: onnxruntime/integer_reciprocal_product
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | DivMulFusion | wrong value
- name: onnxruntime/gathered_range_negative
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | GatherToSliceFusion | wrong shape
- name: onnxruntime/integer_product_row_scale
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | MatMulIntegerToFloatFusion | wrong value
  - mismatch | check | MatMulIntegerToFloatFusion | wrong shape
- name: onnxruntime/quantised_gemm_bias_scale
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | QDQSelectorActionTransformer | wrong value | DequantizeLinear + Gemm
- name: onnxruntime/argmax_negative_scale
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | QDQSelectorActionTransformer | wrong value | ArgMax + DequantizeLinear
- name: onnxruntime/relu_quantise_negative_scale
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | ReluQuantRewrite | wrong value
- name: onnxruntime/propagation_without_zero_point
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | QDQPropagationTransformer | wrong value
  link: https://github.com/microsoft/onnxruntime/issues/27845
- name: onnxruntime/pool_same_dilated
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | wrong shape | MaxPool
- name: onnxruntime/slice_backwards_int_max
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | wrong shape | Slice
  link: https://github.com/microsoft/onnxruntime/issues/11107
- name: onnxruntime/log_softmax_double_nan
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | wrong nan | LogSoftmax
- name: onnxruntime/einsum_empty_integer_crash
  compiler: ONNX Runtime
  signatures:
  - crash | run | killed by signal 8 (Floating point exception) | Einsum
- name: onnxruntime/quantised_where_runtime_zero
  compiler: ONNX Runtime
  signatures:
  - crash | compile | QDQSelectorActionTransformer | killed by signal 11 (Segmentation fault)
- name: onnxruntime/transpose_read_by_branch
  compiler: ONNX Runtime
  signatures:
  - 'crash | compile | QDQPropagationTransformer | killed by signal N (Aborted): PATH:N: constexpr std::vector<_Tp, _Alloc>::reference std::vector<_Tp, _Alloc>::operator[N](size_type) [with _Tp = onnxruntime::No'
- name: onnxruntime/reciprocal_product_after_idle_node
  compiler: ONNX Runtime
  signatures:
  - 'error | compile | DivMulFusion | OnlyWhenOptimised: INVALID_ARGUMENT : Invalid model. Node input NAME is not a graph input, initializer, or output of a previous node.'
  link: https://github.com/microsoft/onnxruntime/issues/32416
- name: onnxruntime/rms_norm_scale_first
  compiler: ONNX Runtime
  signatures:
  - 'error | compile | SimplifiedLayerNormFusion | OnlyWhenOptimised: INVALID_ARGUMENT : Invalid model. Node input NAME is not a graph input, initializer, or output of a previous node.'
- name: onnxruntime/gemm_transpose_exposed
  compiler: ONNX Runtime
  signatures:
  - 'error | compile | GemmTransposeFusion | OnlyWhenOptimised: Failed to find node output or a constant initializer producing output: g.'
- name: onnxruntime/matmul_batch_norm_exposed
  compiler: ONNX Runtime
  signatures:
  - 'error | compile | MatMul_BatchNormalization_Fusion | OnlyWhenOptimised: Failed to find node output or a constant initializer producing output: t.'
- name: onnxruntime/matmul_batch_norm_mixed_dtypes
  compiler: ONNX Runtime
  signatures:
  - 'error | compile | MatMul_BatchNormalization_Fusion | tensor.h | OnlyWhenOptimised: FAIL : Exception during initialization: utils::IsPrimitiveDataType<T>(dtype_) was false. Tensor type mismatch. T !=N11onnxruntime17PrimitiveD'
- name: onnxruntime/fast_gelu_half_read_by_branch
  compiler: ONNX Runtime
  signatures:
  - 'error | run | FastGeluFusion | ort_value.h | OnlyWhenOptimised: FAIL : Non-zero status code returned while running If node. Non-zero status code returned while running Identity node. IsTensorSequence[N] wa'
- name: onnxruntime/blockwise_weights_outside_branch
  compiler: ONNX Runtime
  signatures:
  - 'error | compile | QDQSelectorActionTransformer | qdq_actions.cc | OnlyWhenOptimised: FAIL : Missing required weight: w for node:'
- name: onnxruntime/relu_clip_integer
  compiler: ONNX Runtime
  signatures:
  - 'error | compile | FuseReluClip | relu_clip_fusion.cc | OnlyWhenOptimised: FAIL : Exception during initialization: Unexpected data type for Clip NAME input of N'
  link: https://github.com/microsoft/onnxruntime/issues/10936
- name: onnxruntime/skip_norm_broadcast_scale
  compiler: ONNX Runtime
  signatures:
  - 'error | run | SkipLayerNormFusion | OnlyWhenOptimised: INVALID_ARGUMENT : Non-zero status code returned while running SkipLayerNormalization node. Last dimension of gamma and input does not match'
- name: onnxruntime/quantised_matmul_row_scales
  compiler: ONNX Runtime
  signatures:
  - 'error | run | QDQSelectorActionTransformer | dynamic_quantize_matmul.cc | OnlyWhenOptimised: FAIL : Non-zero status code returned while running MatMulIntegerToFloat node. IsBQuantParamSupported(b_zp_constant_tensor->Shape[N], b_tensor'
- name: onnxruntime/signed_propagation_output_dtype
  compiler: ONNX Runtime
  signatures:
  - 'error | compile | QDQS8ToU8Transformer | OnlyWhenOptimised: FAIL : Node NAME Op (QuantizeLinear) [TypeInferenceError] output_dtype INT8 does not match y_zero_point type UINT8.'
  link: https://github.com/microsoft/onnxruntime/issues/25526
- name: onnxruntime/pad_axes_between_transposes
  compiler: ONNX Runtime
  signatures:
  - 'error | run | TransposeOptimizer | OnlyWhenOptimised: INVALID_ARGUMENT : Non-zero status code returned while running Gather node. indices element out of data bounds, idx=N must be within the incl'
- name: onnxruntime/resize_cubic_after_transpose
  compiler: ONNX Runtime
  signatures:
  - 'error | run | TransposeOptimizer_CPUExecutionProvider | upsamplebase.h | OnlyWhenOptimised: FAIL : Non-zero status code returned while running Resize node. NAME mode only supports: * N-D inputs [N] or * N-D inputs with the correspond'
- name: onnxruntime/idle_casts_read_by_branch
  compiler: ONNX Runtime
  signatures:
  - 'error | run | ort_value.h | Fail: FAIL : Non-zero status code returned while running If node. Non-zero status code returned while running Identity node. IsTensorSequence[N] was false. Tryi'
- name: onnxruntime/matmul_uint32_empty
  compiler: ONNX Runtime
  signatures:
  - 'error | run | tensor.h | Fail: FAIL : Non-zero status code returned while running MatMul node. utils::IsPrimitiveDataType<T>(dtype_) was false. Tensor type mismatch. T !=N11onnxruntime1'
- name: onnxruntime/pad_wrap_empty
  compiler: ONNX Runtime
  signatures:
  - 'error | run | Fail: FAIL : Non-zero status code returned while running Pad node. Unexpected mode of N'
- name: onnxruntime/squeeze_empty_name
  compiler: ONNX Runtime
  signatures:
  - 'error | run | squeeze.h | Fail: FAIL : Non-zero status code returned while running Squeeze node. axes_tensor != nullptr was false. Axes input is null'
- name: inductor/argmax_transposed
  compiler: Inductor
  signatures:
  - mismatch | check | wrong value | argmax + multiply + permute_dims
  link: https://github.com/pytorch/pytorch/issues/197739
- name: inductor/gradient_after_mutation
  compiler: Inductor
  signatures:
  - mismatch | check | wrong gradient | dequantize
  - 'error | run | inductor | runtime_wrappers.py:_AOTDispatchAutogradFunctionFactory.build | RuntimeError: one of the variables needed for gradient computation has been modified by an inplace operation: [torch.HalfTensor [N]], which is output N of torch'
  - 'error | run | aot_autograd | runtime_wrappers.py:_AOTDispatchAutogradFunctionFactory.build | RuntimeError: one of the variables needed for gradient computation has been modified by an inplace operation: [torch.HalfTensor [N]] is at version N; expected v'
  link: https://github.com/pytorch/pytorch/pull/197039
- name: inductor/addcmul_integers
  compiler: Inductor
  signatures:
  - mismatch | check | wrong dtype | torch.addcmul + torch.clamp
- name: inductor/scalar_mutation
  compiler: Inductor
  signatures:
  - mismatch | check | aot_autograd | wrong mutation | no operator
- name: inductor/freezing_mutation
  compiler: Inductor
  signatures:
  - mismatch | check | inductor | wrong mutation | no operator after Inductor.freezing
- name: inductor/output_view_overwritten
  compiler: Inductor
  signatures:
  - mismatch | check | wrong value | concat + divide + sqrt + strided_slice
- name: inductor/freezing_transposed_bias
  compiler: Inductor
  signatures:
  - 'error | compile | inductor | fake_impls.py:conv | RuntimeError: Given transposed=N, weight of size [N], expected bias to be N-dimensional with N elements, but got bias of size [N] instead'
- name: relax/lost_nan (disputed)
  compiler: TVM
  signatures:
  - mismatch | check | wrong nan | nn.relu
  patterns:
  - \| wrong nan \| (nn\.relu6?|maximum|minimum|clip|max|min|nn\.(global_)?max_pool\dd|Relu|Max|Min|MaxPool)$
  link: https://github.com/apache/tvm/issues/19579
- name: relax/empty_variance (disputed)
  compiler: TVM
  signatures:
  - error | compile | folding a constant refuses to divide a float by zero
- name: relax/epilogue_maximum (disputed)
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | nn.global_max_pool2d after Schedule.cache_write, Schedule.fuse_reduction_epilogue
- name: relax/gradient_take_scalar (disputed)
  compiler: TVM
  signatures:
  - error | compile | LegalizeOps | grad.py:_grad_take_backward | assert len(indices_ptr.shape) == N
- name: onnx/pad_wrap_after_crop (disputed)
  compiler: TVM
  signatures:
  - mismatch | check | wrong value | Pad
- name: onnx/constant_value_ints (disputed)
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:Constant | ValueError: no value in Constant'
  link: https://github.com/apache/tvm/issues/15719
- name: onnx/eye_like_dtype (disputed)
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:EyeLike | ValueError: dtype mismatch between input (DTYPE) and attribute [N]'
- name: onnx/hardmax_dynamic (disputed)
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:Hardmax._hardmax_impl | TypeError: Mismatched type on argument #N when calling: `relax.op.one_hot'
- name: onnx/max_pool_indices (disputed)
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:ONNXGraphImporter._construct_nodes | AssertionError: Missing outputs during conversion in MaxPool'
- name: onnx/pool_same_dynamic (disputed)
  compiler: TVM
  signatures:
  - error | build | onnx_frontend.py:Pool._get_input_spatial_shape | TypeError in return _np.array([int(d) for d in tensor.ty.shape], dtype="DTYPE")[N:]
- name: onnx/int4_initializer (disputed)
  compiler: TVM
  signatures:
  - 'error | build | tensor.cc from onnx_frontend.py:ONNXGraphImporter._parse_array | TensorCopyFromBytes: size mismatch'
- name: onnx/standard_attention (disputed)
  compiler: TVM
  signatures:
  - 'error | build | onnx_frontend.py:Attention | KeyError: ''num_heads'''
- name: gpu/nested_local_memory (disputed)
  compiler: TVM
  signatures:
  - 'error | source | OpenCL C: variables in the local address space can only be declared in the outermost scope'
- name: gpu/metal_wide_vector (disputed)
  compiler: TVM
  signatures:
  - error | compile | codegen_metal.cc | Cannot convert type DTYPE to Metal type
- name: onnxruntime/resize_scale_keeps_size (disputed)
  compiler: ONNX Runtime
  signatures:
  - mismatch | check | wrong value | Resize
