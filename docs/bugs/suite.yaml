# Written by `python benchmarks/bug_list.py write`. Do not edit.
bugs of TVM 0.27:
  cases: '*.json'
  expect: error
  verdicts:
    argmax_lowest: mismatch
    attention_float16: mismatch
    attention_meta_schedule: mismatch
    batch_norm_float16: mismatch
    cache_index_pool: mismatch
    cache_write_scatter: crash
    collapse_empty: mismatch
    convert_layout_squeeze: oom
    decompose_padding: mismatch
    epilogue_maximum: mismatch
    expand_matmul_dtype: mismatch
    inline_branches: crash
    lost_nan: mismatch
    merge_twice: crash
    norm_ignores_center: mismatch
    partition_reduction: mismatch
    partition_segfault: crash
    pixel_shuffle_symbolic: crash
    reindex_cache_split: mismatch
    reindex_scalar: crash
    resize_float64: mismatch
    reverse_compute_at_pool: mismatch
    split_past_end: oom
    take_after_matmul_dtype: mismatch
