# What each case shows. ../bugs.md explains the keys. Among equals, the first is shown first.
norm_ignores_center:
  fault: '`nn.layer_norm`, `nn.group_norm` and `nn.instance_norm` ignore `center=False` and `scale=False`'
resize_float64:
  fault: '`image.resize2d` on float64 goes through float32'
argmax_lowest:
  fault: '`argmax` gives -1 if the largest element is its dtype''s lowest value'
collapse_empty:
  fault: '`collapse_sum_to` of an empty tensor never writes its result, like `sum` and `matmul` before their fix'
  link: https://github.com/apache/tvm/issues/19578
batch_norm_float16:
  fault: '`nn.batch_norm` on float16 returns float32, against its own type'
attention_float16:
  fault: attention on float16 returns float32 if it is given a float32 `scale`. The case has a bias and a scale; with the bias alone it is right

attention_meta_schedule:
  fault: a candidate for `nn.attention` adds to a sum twice after one initialisation, and so halves some results
reverse_compute_at_pool:
  fault: '`reverse_compute_at` cuts short the reduction loop of a strided pool or convolution'
partition_reduction:
  fault: '`loop_partition` accepts a reduction''s loop, and gives a wrong sum'
reindex_cache_split:
  fault: '`reindex_cache_read` drops the predicate of a split loop, so its copy goes out of bounds'
cache_index_pool:
  fault: '`cache_write` fills a buffer of `cache_index` only after the block that reads it'
decompose_padding:
  fault: after `reindex_cache_*`, `decompose_reduction` and `decompose_padding`, `StorageRewrite` merges two buffers of a convolution that are both in use
expand_matmul_dtype:
  fault: '`ExpandMatmulOfSum` drops `out_dtype`'
  link: https://github.com/apache/tvm/issues/20198

inline_branches:
  fault: '`StaticPlanBlockMemory` lets one branch of an `if` use storage that only the other allocates, and the VM segfaults'
  default: The case inlines its branches by a pass, but branches that are written inline need none
  link: https://github.com/apache/tvm/issues/20191
pixel_shuffle_symbolic:
  fault: building `nn.pixel_shuffle` on a symbolic channel count segfaults
split_past_end:
  fault: '`split` at an index past the end of its axis, which its type rule clamps, ends in `std::bad_alloc`'
pixel_shuffle:
  fault: '`nn.pixel_shuffle` is legalised to a function that `topi.nn` does not export, so it always fails'
rms_norm_all_axes:
  fault: '`nn.rms_norm` over all axes indexes a tensor with the wrong rank'
meshgrid_xy:
  also: ['type changed \| meshgrid after LegalizeOps$']
  fault: '`meshgrid` with `xy` indexing has the type of `ij`'
float16_intrinsic:
  fault: '`acos`, `asin`, `atan2` and others on float16 reach LLVM as unknown intrinsics'
  link: https://github.com/apache/tvm/issues/17487
resize_symbolic:
  fault: nearest-neighbour `image.resize2d` takes a symbolic ratio for a constant
resize_align_corners:
  fault: '`align_corners` with an output size of 1 divides by zero at compile time'
slice_negative_axis:
  fault: '`strided_slice` of a symbolic shape refuses a negative axis that its type rule accepts'
reversed_slice:
  fault: '`strided_slice` refuses reversed bounds that its type rule accepts'
  link: https://github.com/apache/tvm/issues/17768
reversed_dynamic_slice:
  fault: '`dynamic_strided_slice` computes a negative size from reversed bounds'
mod_bfloat16:
  fault: '`BF16StorageLegalize` fails on `mod`'
argmin_bfloat16:
  fault: '`BF16ComputeLegalize` fails on `argmin`'
closure_result:
  fault: '`LowerRuntimeBuiltin` loses the tuple type of a closure''s result'
empty_constant:
  fault: a module with an empty constant cannot be loaded
empty_expand_dims:
  fault: '`RewriteDataflowReshape` indexes out of bounds on an empty `expand_dims`'

cache_write_scatter:
  fault: '`scatter_nd` segfaults after `cache_write`'
partition_segfault:
  fault: '`loop_partition` segfaults after `reverse_compute_at`'
reindex_scalar:
  fault: '`reindex` segfaults on a scalar block'
merge_twice:
  fault: '`merge` segfaults on loops that it has merged before'
convert_layout_squeeze:
  fault: '`ConvertLayout` on `squeeze` with a negative axis ends in `std::bad_alloc`'
convert_layout_stack:
  fault: '`ConvertLayout` indexes out of bounds on `stack` with a negative axis'
convert_layout_dropout:
  fault: '`ConvertLayout` fails on the tuple that `nn.dropout` returns'
convert_layout_variance:
  fault: '`ConvertLayout` fails on the `variance` of a scalar'
convert_layout_split:
  fault: '`ConvertLayout` fails on a `split` into one section'
fold_shape_function:
  fault: '`FoldConstant` leaves a call to a `shape_func` that it did not define'
fold_batch_norm_float64:
  fault: '`FoldBatchnormToConv2D` adds a float32 epsilon to float64'
parallel_matmul_constant:
  fault: '`CombineParallelMatmul` takes a constant operand for a variable'
parallel_matmul_vector:
  fault: '`CombineParallelMatmul` splits a vector''s product on an axis that it lacks'
  link: https://github.com/apache/tvm/issues/20197
expand_matmul_broadcast:
  fault: '`ExpandMatmulOfSum` ignores that the sum broadcasts'
matmul_order_dtype:
  fault: '`AdjustMatmulOrder` drops the `out_dtype` of the inner product. A closed [report](https://github.com/apache/tvm/issues/20202) is about the outer one'
transpose_matmul_output:
  fault: '`FuseTransposeMatmul` fails if the transpose is also an output'
mixed_precision_outer:
  fault: '`ToMixedPrecision` fails on `outer`'
gradient_triu:
  fault: the gradient of `triu` has the wrong number of parts
gradient_concat:
  fault: '`Gradient` fails on a `concat` of one tensor'
inline_closure:
  fault: '`InlinePrivateFunctions` removes a function that a closure still names'
print_nan:
  fault: TVMScript cannot parse a NaN constant that it printed
cache_index_dtype:
  fault: '`cache_index` mixes int32 and int64'
dlight_gemv:
  fault: DLight's GEMV analysis fails an assertion on a fused gradient

lost_nan:
  fault: '`nn.relu`, `maximum`, max pools, `argmax` and others lose a NaN'
  status: disputed
  reason: NumPy keeps the NaN, but TVM does not promise to
  link: https://github.com/apache/tvm/issues/19579
  also: ['\| wrong nan \| (nn\.relu6?|maximum|minimum|clip|max|min|nn\.(global_)?max_pool\dd|Relu|Max|Min|MaxPool)$']
empty_variance:
  fault: '`variance` and `mean` of an empty axis divide by a constant zero at compile time'
  status: disputed
  reason: such a mean has no value, so an error is a fair answer. NumPy warns and gives NaN
epilogue_maximum:
  fault: '`fuse_reduction_epilogue` accepts a maximum, and changes its result'
  status: disputed
  reason: its documentation lists the epilogues that it takes, and this is none of them. It also warns that results may change
gradient_take_scalar:
  fault: the gradient of `take` with a scalar index cannot be legalised
  status: disputed
  reason: it asserts on purpose that the indices have one axis, so this is a missing feature
take_after_matmul_dtype:
  fault: '`ReorderTakeAfterMatmul` drops `out_dtype`'
  status: repeat
  repeats: expand_matmul_dtype
  reason: one report and one proposed fix cover both passes
  link: https://github.com/apache/tvm/issues/20198
vector_intrinsic:
  fault: '`sinh` on float32 reaches LLVM as an unknown intrinsic, once vectorised'
  status: repeat
  repeats: float16_intrinsic
  reason: one rule, `FloatSuffix`, lowers only scalars of float32 and float64
