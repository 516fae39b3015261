# The TVM that is installed beside graphcov.
python: null
