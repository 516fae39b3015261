alpha_ignored:
  fault: '`add` and `sub` ignore `alpha`'
selu_scale:
  fault: '`selu` is decomposed to an `elu` with a scale, which the converter ignores'
convolution_dtype:
  fault: convolutions and matrix products return float32, whatever their operands are
  also: ['\| wrong dtype \| (matmul|nn\.dense|nn\.conv\dd(_transpose)?) through torch$']
grid_sample_layout:
  fault: '`grid_sample` reads its grid in another layout, and so returns the wrong shape'
max_pool_indices:
  fault: the indices of `max_pool2d` are zeros of the input's dtype
any_dtype:
  fault: '`any` along an axis of numbers returns their maximum, not a bool'
addmm_zero_alpha:
  fault: '`addmm` with `alpha=0` does not broadcast its addend'
argsort_bfloat16:
  fault: '`argsort` of bfloat16 gives the wrong order'
std_correction:
  fault: '`std` ignores `correction`, so its default is wrong'
celu_alpha:
  fault: '`celu` divides by `alpha` after the exponential, not before'
instance_norm_epsilon:
  fault: '`instance_norm` reads `eps` from the wrong argument'
cross_entropy_reduction:
  fault: '`cross_entropy` ignores `reduction`'
lstm_states:
  fault: the last states of `lstm` are its output sequence
linspace_dtype:
  fault: '`linspace` looks for `dtype` among its positional arguments, and so ignores it'
new_zeros_dtype:
  fault: '`zeros_like` and `new_zeros` ignore `dtype`'
empty_like_dtype:
  fault: '`empty_like` ignores `dtype`, so a copy into it does not cast'
  status: repeat
  reason: its converter is a copy of the one for `zeros_like`
  repeats: new_zeros_dtype
number_and_constant:
  fault: '`//` of floats by a Python integer mixes dtypes'
clamp_broadcast:
  fault: '`clamp` does not broadcast its input to tensor bounds'
clamp_integers:
  fault: '`clamp` of integers by tensors clips at an infinite integer'
trilinear_indexing:
  fault: indexing some axes by tensors fails to broadcast, as in a decomposed trilinear `interpolate`
arange_backwards:
  fault: the type rule of `arange` gives a negative step the wrong length
tensor_of_sizes:
  fault: a tensor made from a dynamic size is refused by `relax.const`
divide_by_size:
  fault: dividing floats by a dynamic size mixes dtypes
layer_norm_without_weight:
  fault: '`layer_norm` with a bias but no weight raises `KeyError`'
roll_empty:
  fault: '`roll` of an empty axis divides by zero'
