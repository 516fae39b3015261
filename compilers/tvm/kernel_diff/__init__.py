"""Which kernels and which fusion two TVMs choose for the same case."""
