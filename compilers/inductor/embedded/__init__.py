"""Code that scripts embed. It runs beside PyTorch, never on the host."""
