"""Einstein summation, with NumPy's meaning."""

import math
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arithmetic import multiply
from ..bounded import Bounded, contracted, summed
from ..errors import require
from ..tensors import NUMBERS, Shape, TensorType
from .attributes import Attribute, Attributes
from .entry import Operator, common_dtype
from .sampling import Proposal, Sampler, operand

__all__ = []  # internal

ELLIPSIS = "..."
_TERM = r"[a-zA-Z]{0,8}(?:\.\.\.[a-zA-Z]{0,8})?"
_GRAMMAR = re.compile(rf"{_TERM}(?:,{_TERM}){{0,7}}(?:->{_TERM})?")
MOST_LETTERS = 26  # within what NumPy iterates over, and what ONNX can name


@dataclass(frozen=True)
class Equation:
    """With a letter for each axis, those of an ellipsis included, and an explicit result."""

    terms: tuple[str, ...]
    result: str
    sizes: dict[str, int]

    def shape_of(self, letters: str) -> Shape:
        return tuple(self.sizes[letter] for letter in letters)

    @property
    def leading(self) -> str:
        """The letters of all terms but the last."""
        return "".join(dict.fromkeys("".join(self.terms[:-1])))


def _subscripts(value: Any) -> str:
    """text, as in NumPy"""
    is_valid = isinstance(value, str) and _GRAMMAR.fullmatch(value)
    require(is_valid, f'needs subscripts such as "ij,jk->ik" or "...ii", not {value!r}')
    return str(value)


def equation_of(subscripts: str, shapes: Sequence[Shape]) -> Equation:
    given, arrow, result = subscripts.partition("->")
    terms = given.split(",")
    require(len(terms) == len(shapes), f"{subscripts} needs {len(terms)} inputs")
    if not arrow:
        once = sorted(x for x in given if x.isalpha() and given.count(x) == 1)
        result = ELLIPSIS + "".join(once)
    spare = "".join(x for x in string.ascii_letters if x not in subscripts)
    hidden, sizes = "", dict[str, int]()
    for at, (term, shape) in enumerate(zip(terms, shapes, strict=True)):
        if ELLIPSIS in term:
            # Its axes line up from the last, as in any broadcast.
            own = spare[: max(0, len(shape) - len(term) + len(ELLIPSIS))][::-1]
            hidden, terms[at] = max(hidden, own, key=len), term.replace(ELLIPSIS, own)
        require(len(terms[at]) == len(shape), f"{term} does not fit {list(shape)}")
        pairs = set(zip(terms[at], shape, strict=True))
        require(len(pairs) == len(set(terms[at])), f"a diagonal of {list(shape)} is not square")
        for letter, size in sorted(pairs):
            known = sizes.get(letter, 1)
            require(1 in (known, size) or known == size, f"an index has sizes {known} and {size}")
            sizes[letter] = size if known == 1 else known
    require(ELLIPSIS in result or not hidden, "the result needs the ellipsis too")
    result = result.replace(ELLIPSIS, hidden)
    is_made = len(set(result)) == len(result) and set(result) <= sizes.keys()
    require(is_made, "each index of the result must occur once there, and in an input")
    require(len(sizes) <= MOST_LETTERS, f"has more than {MOST_LETTERS} indices")
    return Equation(tuple(terms), result, sizes)


def largest_product(attributes: Attributes, operands: Sequence[TensorType]) -> int:
    """How many elements the reference holds before it sums."""
    equation = equation_of(attributes["subscripts"], [each.shape for each in operands])
    return math.prod(equation.shape_of(equation.leading))


def _infer(attributes: Attributes, *operands: TensorType) -> TensorType:
    equation = equation_of(attributes["subscripts"], [each.shape for each in operands])
    return TensorType(equation.shape_of(equation.result), common_dtype(*operands))


def _aligned(x: Bounded, term: str, letters: str) -> Bounded:
    """With one axis for each of `letters`, so that it broadcasts."""
    own = "".join(letter for letter in letters if letter in term)
    new = tuple(at for at, letter in enumerate(letters) if letter not in term)
    return x.moved(lambda values: np.expand_dims(np.einsum(f"{term}->{own}", values), new))


def _einsum(attributes: Attributes, *operands: Bounded) -> Bounded:
    equation = equation_of(attributes["subscripts"], [each.value.shape for each in operands])
    terms, result, first = list(equation.terms), equation.result, operands[0]
    count = math.prod(size for letter, size in equation.sizes.items() if letter not in result)
    if len(terms) == 1:
        if set(terms[0]) == set(result):
            return _aligned(first, terms[0], result)
        return summed(lambda x: np.einsum(f"{terms[0]}->{result}", x), first, count)
    letters = terms[0]
    if len(terms) > 2:
        # TVM sums whole products, so no sum is taken early, where it would round less.
        letters = equation.leading
        first = _aligned(first, terms[0], letters)
        for x, term in zip(operands[1:-1], terms[1:-1], strict=True):
            first = multiply(first, _aligned(x, term, letters))
    last = f"{letters},{terms[-1]}->{result}"
    return contracted(lambda x, y: np.einsum(last, x, y), first, operands[-1], count, first.dtype)


def _sample(sampler: Sampler, x: TensorType) -> Proposal:
    unused, sizes = list(sampler.shuffled("bhijklmnpqIJ")), dict[str, int]()

    def letter_for(size: int) -> str:
        sizes[unused[-1]] = size
        return unused.pop()

    def with_ellipsis(letters: Sequence[str], at: int) -> str:
        return "".join([*letters[:at], ELLIPSIS * has_ellipsis, *letters[at:]])

    has_ellipsis = sampler.coin(0.3)
    start = sampler.choice([0, sampler.integer(0, x.rank)])
    end = sampler.integer(start, min(x.rank, start + 2)) if has_ellipsis else start
    letters = []
    for size in x.shape[:start] + x.shape[end:]:
        alike = [letter for letter in sizes if sizes[letter] == size]
        letters.append(sampler.choice(alike) if alike and sampler.coin() else letter_for(size))
    terms, operands = [with_ellipsis(letters, start)], []
    for _ in range(sampler.choice([0, 1, 1, 1, 2, 2, 3])):
        letters = [
            sampler.choice(list(sizes))
            if len(sizes) > 5 or (sizes and sampler.coin(0.7))
            else letter_for(sampler.integer(1, 4))
            for _ in range(sampler.choice([0, 1, 1, 2, 2, 2, 3]))
        ]
        shrunk = sampler.choice(letters) if letters and sampler.coin(0.1) else ""
        shape = [1 if letter == shrunk else sizes[letter] for letter in letters]
        if has_ellipsis and sampler.coin(0.7):
            at = sampler.choice([0, len(letters)])
            shape[at:at] = sampler.broadcastable(x.shape[start:end])
            terms.append(with_ellipsis(letters, at))
        else:
            terms.append("".join(letters))
        operands.append(operand(shape, x.dtype))
    subscripts = ",".join(terms)
    if sampler.coin(0.75):
        kept = sampler.shuffled(list(sizes))[: sampler.integer(0, 3)]
        subscripts += f"->{with_ellipsis(kept, sampler.choice([0, len(kept)]))}"
    return Proposal(operands, {"subscripts": subscripts})


OPERATORS = [
    Operator(
        name="einsum",
        attributes={"subscripts": Attribute(_subscripts)},
        arity=None,
        infer=_infer,
        reference=_einsum,
        sample=_sample,
        dtypes=NUMBERS,
    )
]
