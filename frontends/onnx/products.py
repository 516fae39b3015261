"""Rules for ONNX's matrix products, and for attention."""

import math
import string
from fractions import Fraction

import numpy as np

from ...graph.builder import Value
from ...graph.errors import require
from ...graph.operators.matrix import SUBSCRIPTS
from ...graph.tensors import FLOATS
from .call import Call, Results, Rule
from .folding import check_size

__all__ = []  # internal

Term = tuple[Value, str]  # with a letter for each axis


def _gemm(call: Call) -> Value:
    data, weight = call.data, call.operand(1)
    require(data.rank == 2 or call.opset >= 29, "before opset 29, it takes only matrices")
    if call.attrs.get("transA") and data.rank > 1:
        data = call.transpose(data, [*range(data.rank - 2), data.rank - 1, data.rank - 2])
    weight = weight if call.attrs.get("transB") else call.transpose(weight, [1, 0])
    terms, factors = [call.apply("nn.dense", data, weight)], [call.attrs.get("alpha", 1)]
    if call.has(2) and (beta := call.attrs.get("beta", 1)):
        terms, factors = [*terms, call.operand(2)], [*factors, beta]
    denominator = 1
    if data.dtype not in FLOATS:
        # A fraction scales the sum before it is truncated. In integers, that stays exact.
        denominator = max(Fraction(factor).denominator for factor in factors)
        factors = [int(factor * denominator) for factor in factors]
        if denominator > 1 or min(factors) < 0:
            require(data.dtype != "uint64", "alpha and beta must be values of uint64")
            terms = [call.cast(term, "int64") for term in terms]
    scaled = [
        term if factor == 1 else call.apply("multiply", term, factor)
        for term, factor in zip(terms, factors, strict=True)
    ]
    result = call.apply("add", *scaled) if scaled[1:] else scaled[0]
    require(result.shape == terms[0].shape, "C must broadcast to the product")
    if denominator > 1:
        result = call.apply("divide", result, denominator)
    return call.cast(result, data.dtype)


def _parse(equation: str, operands: list[Value]) -> tuple[list[Term], str]:
    """Spells out each ellipsis, and an implicit result."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    pairs = list(zip(operands, left.split(","), strict=True))
    counts = [value.rank - len(text.replace("...", "")) for value, text in pairs]
    spare = string.digits[: max(counts)]
    terms = [
        (value, text.replace("...", spare[len(spare) - count :]))
        for (value, text), count in zip(pairs, counts, strict=True)
    ]
    if not arrow:
        result = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    result = result.replace("...", spare)
    fits = all(value.rank == len(letters) for value, letters in terms)
    known = set("".join(letters for _, letters in terms))
    require(fits and len(known & set(result)) == len(result), f"{equation!r} does not fit")
    return terms, result


def _pattern(subscripts: str) -> list[int]:
    return [-1 - ",->".index(c) if c in ",->" else subscripts.index(c) for c in subscripts]


def _ordered(call: Call, term: Term, letters: str) -> Value:
    return call.transpose(term[0], [term[1].index(letter) for letter in letters])


def _simplified(call: Call, term: Term, needed: str) -> Term:
    """Takes the diagonal of each repeated letter, and sums over those that are not `needed`."""
    value, letters = term
    for letter in dict.fromkeys(letters):
        if (count := letters.count(letter)) > 1:
            others = [at for at, each in enumerate(letters) if each != letter]
            own = [at for at, each in enumerate(letters) if each == letter]
            (size,) = {value.shape[at] for at in own}
            check_size(size)
            shape = [*(value.shape[at] for at in others), size**count]
            value = call.reshape(call.transpose(value, others + own), shape)
            diagonal = np.arange(size) * sum(size**power for power in range(count))
            value = call.apply("take", value, call.builder.constant(diagonal, "int64"), axis=-1)
            letters = letters.replace(letter, "") + letter
    summed = [at for at, letter in enumerate(letters) if letter not in needed]
    value = call.apply("sum", value, axis=summed) if summed else value
    return value, "".join(letter for letter in letters if letter in needed)


def _contracted(call: Call, left: Term, right: Term, needed: str) -> Term:
    left, right = (
        _simplified(call, left, needed + right[1]),
        _simplified(call, right, needed + left[1]),
    )
    batch = "".join(c for c in left[1] if c in right[1] and c in needed)
    inner = "".join(c for c in left[1] if c in right[1] and c not in needed)
    rows = "".join(c for c in left[1] if c not in right[1])
    columns = "".join(c for c in right[1] if c not in left[1])
    sizes = dict(zip(left[1], left[0].shape, strict=True))
    for letter, size in zip(right[1], right[0].shape, strict=True):
        (sizes[letter],) = np.broadcast_shapes((size,), (sizes.get(letter, 1),))

    def matrices(term: Term, first: str, second: str) -> Value:
        value = _ordered(call, term, batch + first + second)
        leading = value.shape[: len(batch)]
        value = call.broadcast(value, [*leading, *(sizes[c] for c in first + second)])
        return call.reshape(
            value, [*leading, *(math.prod(sizes[c] for c in each) for each in (first, second))]
        )

    product = call.apply("matmul", matrices(left, rows, inner), matrices(right, inner, columns))
    return call.reshape(product, [sizes[c] for c in batch + rows + columns]), batch + rows + columns


def _einsum(call: Call) -> Value:
    terms, result = _parse(call.attrs["equation"], call.operands)
    pattern = _pattern(f"{','.join(letters for _, letters in terms)}->{result}")
    sizes = {pair for value, letters in terms for pair in zip(letters, value.shape, strict=True)}
    for subscripts in SUBSCRIPTS:
        if _pattern(subscripts) == pattern and len(dict(sizes)) == len(sizes):
            return call.apply("einsum", *call.operands, subscripts=subscripts)
    product = terms.pop(0)
    while terms:
        term = terms.pop(0)
        product = _contracted(call, product, term, result + "".join(each for _, each in terms))
    return _ordered(call, _simplified(call, product, result), result)


def _attention(call: Call) -> Results:
    """The table's operator has no cache, cap or window, and leaves infinite masks undefined."""
    plain = {"is_causal", "kv_num_heads", "q_num_heads", "scale"}
    if any(call.node.input[3:]) or call.has_more_outputs or call.attrs.keys() - plain:
        return call.tensors.expand(call.node)

    def by_position(position: int, heads: str) -> Value:
        value = call.operand(position)
        if value.rank == 4:
            return call.transpose(value, [0, 2, 1, 3])
        count = call.attrs[heads]
        return call.reshape(value, [*value.shape[:2], count, value.shape[2] // count])

    query = by_position(0, "q_num_heads")
    others = [by_position(position, "kv_num_heads") for position in (1, 2)]
    if (repeats := query.shape[2] // others[0].shape[2]) > 1:
        others = [call.apply("repeat", each, repeats=repeats, axis=2) for each in others]
    mask = "TopLeft" if call.attrs.get("is_causal") else None
    result = call.apply(
        "nn.attention",
        *(call.cast(each, query.dtype) for each in (query, *others)),
        scale=call.attrs.get("scale"),
        causal_mask=mask,
    )
    if call.data.rank == 4:
        return call.transpose(result, [0, 2, 1, 3])
    return call.reshape(result, [*result.shape[:2], math.prod(result.shape[2:])])


RULES: dict[str, Rule] = {"Attention": _attention, "Einsum": _einsum, "Gemm": _gemm}
