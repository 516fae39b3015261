bugs of TVM 0.27:
  cases: '*.json'
  expect: error
  verdicts:
    norm_ignores_center: mismatch
    batch_norm_float16: mismatch
    attention_float16: mismatch
    resize_float64: mismatch
    lost_nan: mismatch
    collapse_empty: mismatch
    take_after_matmul_dtype: mismatch
    partition_reduction: mismatch
    decompose_padding: mismatch
    partition_segfault: crash
    reindex_scalar: crash
    merge_twice: crash
    attention_meta_schedule: mismatch
    reverse_compute_at_pool: mismatch
    expand_matmul_dtype: mismatch
    pixel_shuffle_symbolic: crash
    split_past_end: oom
    convert_layout_squeeze: oom
    argmax_lowest: mismatch
    epilogue_maximum: mismatch
    reindex_cache_split: mismatch
    cache_index_pool: mismatch
    inline_branches: crash
    cache_write_scatter: crash
