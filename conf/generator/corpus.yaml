# Cases from files: case files, an earlier run, Keras, ONNX or PyTorch models, or cuDNN logs.
_target_: graphcov.generators.corpus.Corpus
path: null  # a file, a run folder, or a folder to search; required
unknown_size: 1  # the size of the dimensions that a model's inputs leave open, such as the batch
max_stored: 65536  # a model's weight with more elements becomes seeded values; null: keep all
max_batch: 2  # a logged convolution's batch is cut to this; null: keep it
