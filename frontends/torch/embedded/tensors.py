"""Between NumPy's arrays and PyTorch's tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

__all__ = []  # internal


def to_torch(array: np.ndarray) -> torch.Tensor:
    """A copy. It goes by the bits, since PyTorch reads no bfloat16 or float8 array."""
    bits = torch.from_numpy(np.array(array, order="C").view(f"i{array.itemsize}"))
    return bits.view(getattr(torch, array.dtype.name)).clone()


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    tensor = tensor.detach().cpu().to_dense().resolve_conj().resolve_neg()
    name = str(tensor.dtype)[len("torch.") :]
    if not name.startswith(("bfloat", "float8")):
        return tensor.numpy().copy()
    import ml_dtypes

    bits = tensor.view(torch.int16 if tensor.itemsize == 2 else torch.int8)
    return bits.numpy().copy().view(getattr(ml_dtypes, name))


def tensors_in(value: Any) -> list[torch.Tensor]:
    """In any nest of tuples, lists and dictionaries. A number counts as one."""
    leaves = torch.utils._pytree.tree_leaves(value)  # pyright: ignore
    kinds = (torch.Tensor, bool, int, float)
    return [torch.as_tensor(each) for each in leaves if isinstance(each, kinds)]


def stored_as(x: torch.Tensor, order: list[int]) -> torch.Tensor:
    """The same values, with the axes in this order in memory."""
    return torch.empty_permuted(x.shape, order, dtype=x.dtype).copy_(x)


def spaced(x: torch.Tensor, axis: int, offset: int) -> torch.Tensor:
    """The same values, as every other slice of a larger tensor."""
    shape = [size * 2 if at == axis else size for at, size in enumerate(x.shape)]
    index = (slice(None),) * axis + (slice(offset, None, 2),)
    return torch.ones(shape, dtype=x.dtype)[index].copy_(x)
