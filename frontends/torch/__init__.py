"""PyTorch programs: graphs written as modules, and saved programs."""
