# NNSmith; needs the extra `nnsmith`. model: symbolic (the default), symbolic-cinit or concolic.
_target_: graphcov.generators.nnsmith.generator.NNSmith
nodes: 32  # NNSmith's operators in a graph; some become several vertices
max_size: 4  # largest dimension of an input or constant; null: unbounded, as upstream
dtypes: [float16, float32, float64]  # of the first tensor; upstream adds int8 to int64 and uint8
binning: false  # spread sizes and attributes over powers of two; best with max_size: null
