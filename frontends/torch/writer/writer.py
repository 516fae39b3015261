"""Collects a module's members and statements, and chooses among the ways to write a call."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ....graph.tensors import FLOATS
from ...writing.choices import Chooser, Option, option_at, random_for
from ...writing.script import indented
from .site import Site, Tensor
from .terms import OMITTED, F, Term, dtype_term, nn, term, torch

__all__ = []  # internal

# A case file with no seed has this one. It gets what a person would write.
PLAIN_SEED = 0
CASTS = {
    "float32": "float",
    "float64": "double",
    "float16": "half",
    "bfloat16": "bfloat16",
    "int64": "long",
    "int32": "int",
    "int16": "short",
    "uint8": "byte",
    "bool": "bool",
}


@dataclass(frozen=True)
class Style:
    """The rates of one module. They vary, since one spelling that fails hides the rest."""

    oddity: float = 0.0
    in_place: float = 0.0
    strided: float = 0.0  # of the inputs
    mutates_inputs: bool = False

    @classmethod
    def draw(cls, seed: int) -> "Style":
        random = random_for(seed, "")
        return cls(
            oddity=option_at((0.05, 0.2, 0.4), random.random()),
            in_place=option_at((0.0, 0.3, 0.7), random.random()),
            strided=option_at((0.0, 0.3, 0.8), random.random()),
            mutates_inputs=random.random() < 0.5,
        )


class Writer(Chooser):
    """With `PLAIN_SEED`, no coin comes up and every pick is the first."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.style = Style() if seed == PLAIN_SEED else Style.draw(seed)
        super().__init__(self.style.oddity, random_for(seed, ""))
        self.statements: list[str] = []
        self.members: dict[str, list[str]] = {}  # the statements that make each
        self.mutations = self.depth = self._count = 0
        self._spare: set[str] = set()

    def start(self, name: str) -> None:
        """From here on, choices depend on this name alone."""
        self.random = random_for(self._seed, name)

    def coin(self, probability: float = 0.5) -> bool:
        return self._seed != PLAIN_SEED and super().coin(probability)

    def pick(self, *options: Option) -> Option:
        return options[0] if self._seed == PLAIN_SEED else super().pick(*options)

    def name(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def let(self, value: Term, stem: str = "t") -> Term:
        """A variable, for what is used more than once."""
        if str(value).isidentifier():
            return value
        self.statements.append(f"{(name := self.name(stem))} = {value}")
        return Term(name)

    def unpacked(self, value: Term, count: int) -> list[Term]:
        names = [self.name("v") for _ in range(count)]
        self.statements.append(f"{', '.join(names)}{',' * (count == 1)} = {value}")
        return list(map(Term, names))

    def mutate(self, statement: Term | str) -> None:
        self.statements.append(str(statement))
        self.mutations += 1

    def source_of(self, tensor: Tensor, *ops: str) -> Site | None:
        """The node that made it, if that is one of these and may be written again here."""
        site = tensor.site
        is_intact = tensor.mutations == self.mutations and not self.depth
        return site if site and site.op in ops and is_intact else None

    def spare(self, tensor: Tensor) -> None:
        """Its statement goes, unless another uses it."""
        self._spare.add(str(tensor.term))

    @contextmanager
    def function(self, stem: str) -> Iterator[Term]:
        outer, self.statements, name = self.statements, [], self.name(stem)
        self.depth += 1
        yield Term(name)
        self.depth -= 1
        self.statements = [*outer, f"def {name}():\n{indented(self.statements)}"]

    def finished(self) -> tuple[list[str], list[str]]:
        """The statements of `__init__` and of `forward`."""
        kept, used = list[str](), set[str]()
        for statement in reversed(self.statements):
            target = statement.partition(" = ")[0]
            if target in used or target not in self._spare:
                kept.append(statement)
                used.update(re.findall(r"\w+", statement))
        members = [line for name, lines in self.members.items() if name in used for line in lines]
        return members, kept[::-1]

    def module(
        self, kind: str, *values: Any, weights: Mapping[str, Tensor] | None = None, **keywords: Any
    ) -> Term:
        """`weights` must be constants."""
        name = self.name(f"{kind.lower()}_")
        member = Term(f"self.{name}")
        self.members[name] = [f"{member} = {getattr(nn, kind)(*values, **keywords)}"]
        for key, weight in (weights or {}).items():
            held = weight.values if key.startswith("running_") else nn.Parameter(weight.values)
            self.members[name].append(f"{member}.{key} = {held}")
        return member

    def takes_module(self, *weights: Tensor) -> bool:
        are_weights = all(x.values is not None and x.type.dtype in FLOATS for x in weights)
        return (
            are_weights and all(x.type.size for x in weights) and self.coin(0.7 if weights else 0.3)
        )

    def arguments(self, values: Sequence[Any], named: Mapping[str, Any]) -> tuple[list[Any], Any]:
        """`named` are the next parameters in order, so the leading ones may lose their names."""
        values, named = list(values), dict(named)
        for key in list(named):
            if named[key] is OMITTED or not self.coin():
                break
            values.append(named.pop(key))
        return values, named

    def call(self, name: str, x: Term, *values: Any, only: Any = None, **named: Any) -> Term:
        """Of what is both a method and a function. `only` holds keyword-only arguments."""
        listed, named = self.arguments(values, named)
        named |= only or {}
        if self.coin():
            if not listed and self.odd():
                return getattr(torch, name)(input=x, **named)
            return getattr(torch, name)(x, *listed, **named)
        return getattr(x, name)(*listed, **named)

    def functional(self, name: str, *values: Any, **named: Any) -> Term:
        listed, named = self.arguments(values, named)
        return getattr(F, name)(*listed, **named)

    def overwrites(self, s: Site) -> bool:
        """Whether the rule is to overwrite its first operand, which it then must."""
        s.overwrote = s.may_overwrite and self.coin(self.style.in_place)
        self.mutations += s.overwrote
        return s.overwrote

    def own_copy(self, s: Site) -> Term:
        """A variable with the first operand's values, which the rule may change."""
        return self.let(s.x if self.overwrites(s) else s.x.clone())

    def update(self, s: Site, name: str, *values: Any, **keywords: Any) -> Term | None:
        """Maybe an elementwise call as the in-place method, on the operand or on views of it."""
        is_alone = not any(
            isinstance(each, Term) for each in (*values, *keywords.values()) if each is not OMITTED
        )
        has_views = is_alone and s.first.rank and s.first == s.results[0]
        if has_views and self.odd(self.style.in_place):
            whole = self.own_copy(s)
            for view in self._covering_views(whole, s):
                self.mutate(getattr(view, f"{name}_")(*values, **keywords))
            return whole
        return getattr(s.x, f"{name}_")(*values, **keywords) if self.overwrites(s) else None

    def _covering_views(self, x: Term, s: Site) -> list[Term]:
        middle = s.first.shape[0] // 2
        return self.pick(
            [x.transpose(0, -1)],
            [x[None]],
            [x[:middle], x[middle:]],
            [x[..., ::2], x[..., 1::2]],
            [x.view_as(x)],
        )

    def cast(self, x: Term, old: str, new: str) -> Term:
        if old == new:
            return x
        if new in CASTS and self.coin():
            return getattr(x, CASTS[new])()
        return x.to(dtype=dtype_term(new)) if self.odd() else x.to(dtype_term(new))

    def converted(self, tensor: Tensor, dtype: str = "int64") -> Term:
        return self.cast(tensor.term, tensor.type.dtype, dtype)

    def size(self, x: Term, axis: int) -> Term:
        return self.pick(x.shape[axis], x.size(axis))

    def listed(self, values: Any, dtype: str) -> Term:
        """A small tensor that the rule has worked out."""
        return torch.tensor(term(values), dtype=dtype_term(dtype))


Rule = Callable[[Writer, Site], Term | Sequence[Term]]
