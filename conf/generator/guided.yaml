# @package _global_
generator:
  _target_: graphcov.generators.guided.generator.GuidedGenerator
  vertices: 10  # a fresh graph stops growing at this many; a variant may have twice as many
  feedback: true  # false: the same pool and batches, with no learning
  corpus: null  # an earlier run, its corpus.jsonl, or case files, to start from
protocol: passes
