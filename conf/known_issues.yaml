# Public TVM reports, for findings.known=conf/known_issues.yaml. Copy the file to add your own.
- name: maximum loses NaN
  pattern: 'wrong nan \| maximum$'
  link: https://github.com/apache/tvm/issues/19579
- name: adaptive pooling with uneven windows
  pattern: 'wrong value \| nn\.adaptive_avg_pool2d$'
  link: https://github.com/apache/tvm/issues/20105
  fixed: 0.27
- name: strided_slice with reversed bounds
  pattern: 'Input \[Begin=-?\d+, End=-?\d+\] is invalid'
  link: https://github.com/apache/tvm/issues/17768
- name: ExpandMatmulOfSum drops out_dtype
  pattern: 'wrong dtype \| .* after ExpandMatmulOfSum$'
  link: https://github.com/apache/tvm/issues/20198
- name: CombineParallelMatmul on a vector
  pattern: 'CombineParallelMatmul \| .*relax\.split, the input axis'
  link: https://github.com/apache/tvm/issues/20197
- name: product over an empty axis
  pattern: 'wrong value \| prod$'
  link: https://github.com/apache/tvm/issues/19680
  fixed: 0.26
