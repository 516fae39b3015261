# Muffin: random Keras models. model is seq, merge, dag (the default) or template.
_target_: graphcov.generators.muffin.MuffinGenerator
# The layers to draw from: gencog (the 40 of GenCoG's evaluation) or upstream (57).
pool: gencog
# Favour the layers that earlier models used least, as upstream does.
roulette: false
# Nodes in a model, or in a template's normal cell. null: seq 32, merge 32, dag 16, template 10.
nodes: null
# The smallest and largest size of a random axis. Upstream uses [2, 5].
sizes: [1, 4]
