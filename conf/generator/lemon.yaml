# LEMON: mutated Keras models. model is one seed, a .keras or .h5 file, or all (the default).
_target_: graphcov.generators.lemon.LemonGenerator
# What model=all means: paths of .keras or .h5 files, or any of lenet5, lenet5_fashion, alexnet,
# resnet50, densenet121, inception_v3, xception, vgg16, vgg19, mobilenet, lstm_sine, lstm_price.
seeds: [lenet5, lenet5_fashion, alexnet]
# Image side for the keras.applications seeds (null: the smallest each takes), and the size of
# any axis that a file's input leaves open.
input_size: null
# The layout of the built-in image seeds: channels_first or channels_last.
data_format: channels_first
# The mutation operators. Add WS, GF, NEB, NAI or NS, which change weights only, or write all.
mutations: [ARem, ARep, LA, MLA, LC, LR, LS]
# What LA and MLA insert: gencog (19 layers, 13 blocks) or upstream (22 and 21).
pool: gencog
# Keep a pool of the mutants that found new coverage, and favour those mutated least.
roulette: false
# Favour the operators that found new coverage most often.
mcmc: false
# A mutation fails if the mutant would have more than this many weights above its seed's.
added_weights: 8388608
