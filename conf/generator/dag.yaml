# Luo et al.'s random graphs. model: ws (Watts-Strogatz, the default) or rn (residual network).
_target_: graphcov.generators.dag.RandomDag
nodes: 32  # nodes of the topology; shape repairs come on top
probability: 0.5  # ws: of rewiring an edge; rn: of a node's extra edge
