# graphcov replay tests/suites.yaml
control:
  cases: [cases/dense_relu.json]
  timeout: 30

# Each follows a public report, which conf/known_issues.yaml links.
reported:
  cases:
    - cases/adaptive_pool_uneven.json
    - cases/empty_product.json
    - cases/matmul_of_sum_dtype.json
    - cases/maximum_nan.json
    - cases/parallel_matmul_vector.json
    - cases/slice_reversed_bounds.json
  timeout: 60
  verdicts:
    adaptive_pool_uneven: {0.25: mismatch, default: ok}
    empty_product: {0.25: mismatch, default: ok}
    matmul_of_sum_dtype: mismatch
    maximum_nan: mismatch
    parallel_matmul_vector: error
    slice_reversed_bounds: error
