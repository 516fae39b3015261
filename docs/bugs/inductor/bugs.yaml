argmax_transposed:
  fault: '`argmax` over all of a product with a transposed tensor counts in the order of memory'
  link: https://github.com/pytorch/pytorch/issues/197739
gradient_after_mutation:
  fault: the backward pass recomputes a value from an input that the forward pass has overwritten, so a gradient is wrong
  link: https://github.com/pytorch/pytorch/pull/197039
addcmul_integers:
  fault: '`addcmul_` with a `value` becomes a float `fma`, so `clamp` of its int32 result gives float32'
scalar_mutation:
  fault: 'a change to a float64 input of rank 0 is lost: Dynamo removes the node along with unused float arguments'
freezing_mutation:
  fault: with `freezing`, a change to a convolution's input is lost
output_view_overwritten:
  fault: the backward pass reuses a saved tensor as a donated buffer, and so overwrites an output that is a view of it
copy_saved_for_backward:
  fault: a copy of an input is dropped and the input saved in its place, so changing the input breaks the backward pass
  status: repeat
  reason: once the copy is dropped, an input that changes is again saved for the backward pass
  repeats: gradient_after_mutation
strided_input_in_place:
  fault: '`asin_` on an input that is a strided view breaks the backward pass'
  status: repeat
  reason: the backward pass again recomputes from the overwritten input, and here autograd notices
  repeats: gradient_after_mutation
freezing_transposed_bias:
  fault: with `freezing`, folding a bias into a transposed convolution takes the wrong number of channels
