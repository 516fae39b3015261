"""ONNX Runtime's own operators on indices, text and matrices."""

import numpy as np

from .assembly import Tensor
from .builder import Builder
from .motif import operator

__all__ = []  # internal

WORDS = ("a", "be", "sea", "dé", "e f", "")


def words(g: Builder, shape: list[int]) -> np.ndarray:
    return g.random.choice(WORDS, shape).astype(object)


@operator(["float32", "float64", "int32", "int64"])
def indexing(g: Builder) -> list[Tensor]:
    x = g.input(g.sizes(2, 3))
    axis, indices = g.between(0, x.rank - 1), g.values([2, 1], g.pick("int32", "int64"), 0, 0)
    size, step = g.between(1, x.shape[axis]), g.between(1, 2)
    return g.pick(
        lambda: g.contrib("ExpandDims", x, np.int32(g.axis(axis, x.rank + 1))),
        lambda: g.contrib("GatherND", x, indices + indices.dtype.type(x.shape[0] - 1)),
        lambda: g.contrib("UnfoldTensor", x, dim=g.axis(axis, x.rank), size=size, step=step),
        lambda: g.contrib(g.pick("MemcpyFromHost", "MemcpyToHost"), x, domain=""),
    )()


@operator(["float32", "float64"])
def matrices(g: Builder) -> list[Tensor]:
    size = g.between(1, 5)
    # A dominant diagonal keeps the inverse well conditioned.
    x = g.given(g.values([size, size]) + 12 * np.eye(size), g.dtype)
    return g.pick(
        lambda: g.contrib("Inverse", x),
        lambda: g.contrib("Trilu", x, g.maybe(np.int64(g.between(-2, 2))), upper=g.between(0, 1)),
        lambda: g.contrib(
            "CDist", x, g.input([3, size]), metric=g.pick("euclidean", "sqeuclidean")
        ),
    )()


@operator()
def series(g: Builder) -> list[Tensor]:
    x, dtype = g.input([g.between(2, 4), 5]), g.pick("float32", "float64", "int16", "int64")
    bounds = g.given(1, dtype), g.given(g.between(0, 9), dtype), g.maybe(np.array(2, dtype))
    pads, mode = [g.between(0, 1) for _ in range(4)], g.pick("constant", "edge", "reflect")
    return g.pick(
        lambda: g.contrib("Pad", x, pads, g.maybe(g.values([1])), mode=mode),
        lambda: g.contrib("Range", *bounds, to=[dtype]),
        lambda: g.contrib("Unique", g.input([9], None, 0, 0.25), to=[g.dtype, "int64", "int64"]),
        lambda: g.contrib("DynamicTimeWarping", x, to=["int32"]),
    )()


@operator(["int32", "uint32", "int64", "uint64", "float32", "float64", "object"])
def hashing(g: Builder) -> list[Tensor]:
    x = g.given(words(g, [2, 3])) if g.dtype == object else g.input(g.sizes())
    positive = g.between(0, 1)
    dtype = "uint32" if positive else "int32"
    return g.contrib("MurmurHash3", x, seed=g.between(0, 99), positive=positive, to=[dtype])


@operator(["object"])
def tokens(g: Builder) -> list[Tensor]:
    shape = g.pick([3], [2, 2])
    rule = g.pick({"separators": [""]}, {"separators": [" ", "e"]}, {"tokenexp": "[a-z]+"})
    shortest = 1 if rule.get("separators") == [""] else g.between(1, 2)
    x = g.given(words(g, shape) + " " + words(g, shape))
    return g.contrib(
        "Tokenizer", x, mark=g.between(0, 1), mincharnum=shortest, pad_value="#", **rule
    )


@operator(["int64", "int32"])
def ngram_hashes(g: Builder) -> list[Tensor]:
    longest, heads, is_packed = g.between(2, 4), g.between(1, 2), g.chance()
    count = (longest - 1) * heads
    ids = g.input([6] if is_packed else [2, 3], None, 0, 9)
    tables = g.values([longest], None, 1, 99), g.values([count], None, 2, 31)
    bounds = [np.array([0, g.between(1, 5), 6], "int32")] * is_packed
    optional = g.values([2, longest - 1], None, 0, 9), g.values([count], None, 0, 9), 3
    return g.contrib(
        "Varlen" * is_packed + "NGramHashMapping",
        *(ids, *tables, *bounds, *map(g.maybe, optional)),
        max_ngram_size=longest,
        n_head_per_ngram=heads,
        pad_id=0,
        reset_on_eos=g.between(0, 1),
        to=[g.dtype] * 2,
    )


@operator()
def token_matching(g: Builder) -> list[Tensor]:
    if g.chance():
        ids, scores = g.input([2, 6], "int64", 0, 2), g.input([2, 4])
        return g.contrib("NGramRepeatBlock", ids, scores, ngram_size=g.between(1, 3))
    source, current = g.input([6], "int64", 0, 3), g.input([g.between(1, 4)], "int64", 0, 3)
    matched = g.between(0, 4)
    predicted = g.maybe(g.values([7 - matched], "int64", 0, 3))
    operands = source, current, np.int64(matched), predicted
    return g.contrib("BifurcationDetector", *operands, to=["int64"] * 2)


@operator()
def word_embedding(g: Builder) -> list[Tensor]:
    filters, width, size = g.between(1, 4), g.between(1, 3), g.between(2, 4)
    tables = g.values([filters, 1, width, size]), g.values([filters]), g.values([5, size])
    return g.contrib("WordConvEmbedding", g.input([3, 5], "int32", 1, 4), *tables)
