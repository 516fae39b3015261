"""What only PyTorch has. Each is named `torch.NAME`, and keeps PyTorch's names for attributes."""

from . import functions, layers, movement, recurrent, reductions

__all__ = []  # internal

OPERATORS = [
    operator
    for family in (functions, reductions, movement, layers, recurrent)
    for operator in family.OPERATORS
]
