# GenCoG. model: directed (by diversity, the default) or uniform (its earlier coverage setup).
_target_: graphcov.generators.gencog.generator.GenCoG
vertices: 32  # vertices in a graph
rejection: null  # probability of dropping a vertex seen before; null: 0.9 if directed, else 0
