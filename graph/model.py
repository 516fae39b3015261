"""The neutral graph, and the case that wraps it for a run."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Self

import numpy as np

from .contents import Content
from .errors import InvalidGraphError
from .operators import find_operator
from .tensors import Leaf, TensorType


@dataclass(frozen=True)
class Node:
    """One vertex. It may name only the leading results of an operator that has several."""

    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """`attrs`, checked and completed with the operator's defaults."""
        return find_operator(self.op).complete(self.attrs)

    def result_types(self, operands: list[TensorType]) -> tuple[TensorType, ...]:
        return find_operator(self.op).result_types(operands, self.attributes)


@dataclass(frozen=True)
class Graph:
    """Nodes in execution order. Inputs arrive at run time; constants are compiled in."""

    inputs: Mapping[str, Leaf]
    nodes: tuple[Node, ...]
    outputs: tuple[str, ...]
    constants: Mapping[str, Leaf] = field(default_factory=dict)

    @property
    def leaves(self) -> dict[str, Leaf]:
        return {**self.inputs, **self.constants}

    @property
    def input_symbols(self) -> dict[str, int]:
        """The size of each symbol that the inputs declare."""
        pairs = (zip(x.symbols, x.type.shape, strict=False) for x in self.inputs.values())
        return {symbol: size for pair in pairs for symbol, size in pair if symbol}

    def with_leaves(self, change: Callable[[str, Leaf], Leaf]) -> "Graph":
        inputs = {name: change(name, leaf) for name, leaf in self.inputs.items()}
        constants = {name: change(name, leaf) for name, leaf in self.constants.items()}
        return Graph(inputs, self.nodes, self.outputs, constants)

    @cached_property
    def types(self) -> dict[str, TensorType]:
        """The type of every tensor. Raises `InvalidGraphError` if the graph is ill-formed."""
        if repeated := self.inputs.keys() & self.constants.keys():
            raise InvalidGraphError(f"{min(repeated)!r} is both an input and a constant")
        types = {name: leaf.type for name, leaf in self.leaves.items()}
        for position, node in enumerate(self.nodes):
            try:
                _add_result_types(node, types)
            except InvalidGraphError as error:
                raise InvalidGraphError(f"node {position} ({node.op}): {error}") from None
        if not self.outputs:
            raise InvalidGraphError("the graph has no outputs; name at least one")
        for name in self.outputs:
            if name not in types:
                raise InvalidGraphError(f"output {name!r} is not defined by any input or node")
        return types


def _add_result_types(node: Node, types: dict[str, TensorType]) -> None:
    for name in node.inputs:
        if name not in types:
            raise InvalidGraphError(f"{name!r} is not defined by an input or an earlier node")
    results = node.result_types([types[name] for name in node.inputs])
    if not 1 <= len(node.outputs) <= len(results):
        raise InvalidGraphError(f"names {len(node.outputs)} outputs, but has {len(results)}")
    for name, result in zip(node.outputs, results, strict=False):
        if name in types:
            raise InvalidGraphError(f"{name!r} is defined twice")
        types[name] = result


@dataclass(frozen=True)
class Model:
    """Files in a frontend's own format, which reach the compiler untouched.

    `unknown_size` is that of an open axis, if the files hold no inputs. A model that `is_generated`
    may be invalid in ways that only running it shows.
    """

    frontend: str
    files: Mapping[str, Content]
    operators: tuple[str, ...]
    unknown_size: int = 1
    is_generated: bool = False


def is_file_name(name: str) -> bool:
    """Whether a file of this name stays within its model's folder."""
    path = PurePosixPath(name)
    return (
        bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in name
    )


@dataclass(frozen=True)
class Route:
    """The frontend and the target that a case chose. An empty one leaves that to the compiler."""

    frontend: str = ""
    target: str = ""  # a name, or a JSON object


@dataclass(frozen=True)
class Case:
    """A graph with all that decides its run. `origin` is a note for people.

    A case with a `model` has an empty graph.
    """

    graph: Graph
    seed: int = 0
    passes: tuple[str, ...] = ()
    origin: str = ""
    model: Model | None = None
    route: Route = Route()

    def __post_init__(self) -> None:
        # Generators take these from NumPy or from a hash, and a case file must hold them.
        is_integer = isinstance(self.seed, int | np.integer)
        seed = int(self.seed) % 2**63 if is_integer else zlib.crc32(ascii(self.seed).encode())
        object.__setattr__(self, "seed", seed)
        if isinstance(self.passes, list | np.ndarray):
            object.__setattr__(self, "passes", tuple(map(str, self.passes)))

    @classmethod
    def of_model(
        cls, model: Model, seed: int = 0, passes: tuple[str, ...] = (), origin: str = ""
    ) -> Self:
        return cls(Graph({}, (), ()), seed, passes, origin, model)

    @property
    def operators(self) -> tuple[str, ...]:
        return self.model.operators if self.model else tuple(node.op for node in self.graph.nodes)

    @property
    def vertices(self) -> int:
        return len(self.operators)

    @property
    def has_chosen_passes(self) -> bool:
        """If not, `protocol=passes` draws some."""
        return bool(self.passes or (self.model and self.model.is_generated))

    @property
    def contents(self) -> list[Content]:
        return list(self.model.files.values()) if self.model else []
