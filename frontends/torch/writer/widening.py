"""Where eager mode has no kernel for a dtype, a node is computed in a wider one."""

from dataclasses import replace

from ....graph.tensors import FLOAT8, FLOATS, HALF_FLOATS, TensorType
from ...writing.source import UnsupportedError
from .site import Site, Tensor
from .terms import Term
from .writer import Writer

__all__ = []  # internal

# PyTorch documents its support for these as limited. It can view, copy and cast them.
LIMITED = {
    **dict.fromkeys(("uint16", "uint32", "uint64"), "int64"),
    **dict.fromkeys(FLOAT8, "float32"),
}
FOR_ANY_DTYPE = (
    *("astype", "reshape", "flatten", "nn.batch_flatten", "permute_dims", "expand_dims", "squeeze"),
    *("broadcast_to", "split", "concat", "stack", "match_cast", "tuple", "shape_of"),
    *("torch.select", "torch.diagonal", "torch.unfold", "size_greater"),
)
WITHOUT_BOOL = (
    *("abs", "square", "round", "ceil", "floor", "trunc", "clip", "nn.relu", "nn.relu6", "nn.pad"),
    *("argmax", "argmin", "topk", "median", "bucketize", "cumprod"),
)
WITHOUT_INTEGERS = ("conv", "_pool", "resize", "upsampling")
WITHOUT_HALVES = ("avg_pool3d",)


def _wider(op: str, dtype: str) -> str:
    if op in FOR_ANY_DTYPE:
        return dtype
    if (
        dtype not in FLOATS
        and op.startswith(("nn.", "image."))
        and any(x in op for x in WITHOUT_INTEGERS)
    ):
        return "float64"
    if op == "einsum" and dtype not in FLOATS:  # its own sums promote, and its products do not
        return "int64"
    if dtype in HALF_FLOATS and op.endswith(WITHOUT_HALVES):
        return "float32"
    return "uint8" if dtype == "bool" and op in WITHOUT_BOOL else LIMITED.get(dtype, dtype)


def widened(w: Writer, s: Site) -> Site:
    """The same site if PyTorch takes it as it is."""

    def cast(tensor: Tensor) -> Tensor:
        old, new = tensor.type.dtype, _wider(s.op, tensor.type.dtype)
        if old == new:
            return tensor
        if old in ("int64", "uint64") and (abs(tensor.known.value.astype(float)) >= 2**53).any():
            raise UnsupportedError(f"PyTorch has no {s.op} for such large values of {old}")
        term = w.let(w.cast(tensor.term, old, new))
        return Tensor(term=term, type=TensorType(tensor.type.shape, new), known=tensor.known)

    tensors = list(map(cast, s.tensors))
    results = [replace(each, dtype=_wider(s.op, each.dtype)) for each in s.results]
    is_same = tensors == list(s.tensors) and results == list(s.results)
    return s if is_same else Site(s.op, s.attributes, tensors, results)


def narrowed(w: Writer, x: Term, old: str, new: str) -> Term:
    if old == "float64" and new not in (*FLOATS, "bool"):  # only an integer wraps around
        x, old = x.long(), "int64"
    return w.cast(x, old, new)
