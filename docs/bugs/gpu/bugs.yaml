# What each case shows. ../../bugs.md explains the keys. Among equals, the first is shown first.
epilogue_in_reduction:
  fault: the default schedule moves a `sigmoid` into a convolution whose sum has one term, and so applies it to the starting zero too
scan_local_race:
  fault: '`cumsum` reads and writes local memory in one step, as if 32 threads always ran in lockstep. A device on which they do may hide it'
float64_constant:
  fault: a float64 constant is written with seven digits
low_batch_gemv:
  fault: partial sums stay unwritten if the length is no multiple of the rule's tile, and are added up
int8_vector:
  fault: a vector of int8 is packed into one integer, and then stored as if it were an OpenCL vector

acos_suffix:
  fault: '`acos`, `tan` and others become C''s `acosf` and `tanf`, which OpenCL C lacks'
round_bfloat16:
  fault: '`round` on bfloat16 becomes `hnearbyint`, which CUDA lacks'
bfloat16_address:
  fault: the conversion of a bfloat16 constant takes the address of a literal
mean_of_vector:
  fault: '`mean` of a vector fails a check in `rfactor`, also for `cuda`'
  link: https://github.com/apache/tvm/issues/20061
conv_row_kernel:
  fault: the default rules take a division for a constant, on a convolution with one row
  link: https://github.com/apache/tvm/issues/20047
median_packed_call:
  fault: '`median` calls the host''s sort from inside a kernel'
tensor_core_int8:
  fault: a product of int8 on tensor cores uses a fragment that was never recorded
sort_webgpu:
  fault: '`sort` binds `blockIdx.z`, which the code generator refuses'
adreno_median:
  fault: '`SpecializePrimFuncBasedOnCallSite` fails on the alignment of a buffer of `median`'
empty_elementwise:
  fault: an operator on an empty tensor divides by zero at compile time
  link: https://github.com/apache/tvm/issues/20279

default_schedule_softmax:
  fault: the pass takes a kernel with several loop nests, such as `nn.softmax`, for a bare block, and so makes a second block named `root`
merge_static_memory:
  fault: the merged shared memory has no offset for the buffer of a reduction across threads
inplace_scalar:
  fault: a kernel that works in place cannot be bound to threads
transpose_symbolic:
  fault: on symbolic sizes, the rule allocates a buffer of no constant size
transpose_rule_median:
  fault: the rule takes an expression for a truth value
adreno_fold_constant:
  fault: the pipeline binds a module's kernels to the GPU, and `FoldConstant` then calls them with tensors on the CPU

nested_local_memory:
  fault: local memory is declared in an inner scope, which OpenCL C forbids
  status: disputed
  reason: the setting turns off the very pass that moves such declarations outwards, and nothing promises that GPU code builds without it
metal_wide_vector:
  fault: a candidate has vectors of eight, which Metal lacks
  status: disputed
  reason: the code generator refuses them on purpose, and tuning drops a candidate that does not build
tan_float16:
  fault: '`tan` on float16 is not lowered'
  status: repeat
  repeats: acos_suffix
  reason: OpenCL has no rule of its own for `tan`, so both fall back on the one for C
