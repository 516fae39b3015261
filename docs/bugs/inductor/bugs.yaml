argmax_transposed:
  fault: '`argmax` over all of a product with a transposed tensor gives a wrong index'
gradient_after_mutation:
  fault: a gradient is computed from an integer input after it was overwritten
addcmul_integers:
  fault: '`clamp` of an `addcmul_` on int32 gives float32'
scalar_mutation:
  fault: a change to a float64 input of rank 0 is lost
freezing_mutation:
  fault: with `freezing`, a change to a convolution's input is lost
output_view_overwritten:
  fault: with gradients on, an output that is a view of an inner tensor gets the values of another
copy_saved_for_backward:
  fault: a copy of an input is dropped and the input saved in its place, so changing the input breaks the backward pass
strided_input_in_place:
  fault: '`asin_` on an input that is a strided view breaks the backward pass'
freezing_transposed_bias:
  fault: with `freezing`, folding a bias into a transposed convolution takes the wrong number of channels
