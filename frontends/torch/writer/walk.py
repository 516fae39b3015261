"""Writes a graph's nodes in order, and keeps track of which memory they may overwrite."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ....graph.model import Node
from ....graph.outlining import Function
from ....graph.values import Evaluated
from . import (
    binary,
    convolution,
    creation,
    elementwise,
    gathering,
    matrix,
    movement,
    normalization,
    pooling,
    reductions,
)
from .site import Site, Tensor
from .terms import Term, torch
from .widening import LIMITED, narrowed, widened
from .writer import Rule, Writer

__all__ = []  # internal

RULES: dict[str, Rule] = {
    name: rule
    for family in (
        *(binary, convolution, creation, elementwise, gathering, matrix, movement),
        *(normalization, pooling, reductions),
    )
    for name, rule in family.RULES.items()
}
# The results of these may have several elements in one place, so they are never overwritten.
OVERLAPPING = (
    *("broadcast_to", "symbolic_broadcast_to", "dynamic_broadcast_to", "meshgrid", "torch.unfold"),
    *("split", "torch.select"),  # nor are these, since autograd refuses it for one of many views
)
VIEWS = (
    *OVERLAPPING,
    *("reshape", "symbolic_reshape", "dynamic_reshape", "flatten", "nn.batch_flatten", "squeeze"),
    *("permute_dims", "expand_dims", "strided_slice", "dynamic_strided_slice", "layout_transform"),
    *("torch.diagonal", "match_cast", "tuple", "nn.dropout", "collapse_sum_to", "einsum"),
)


class Walk:
    """`tensors` are by the graph's names. With `breaks`, Dynamo's graph ends here and there."""

    def __init__(self, evaluated: Evaluated, writer: Writer, *, breaks: bool) -> None:
        self._evaluated, self._graph, self._writer = evaluated, evaluated.case.graph, writer
        self.tensors: dict[str, Tensor] = {}
        graph, self._breaks = self._graph, breaks
        self._uses = Counter([*graph.outputs, *(x for node in graph.nodes for x in node.inputs)])

    def write(self, function: Function) -> list[Term]:
        w = self._writer
        for position in function.body:
            node = self._graph.nodes[position]
            self._uses.subtract(node.inputs)
            if callees := function.callees.get(position):
                self._outlined(node, callees)
            else:
                self._apply(node)
            if not w.depth:
                self._spoil_inputs(node)
                if self._breaks and w.coin(0.3):
                    w.statements.append(str(torch._dynamo.graph_break()))
        return [self.tensors[name].term for name in function.results]

    def _is_free(self, tensor: Tensor, others: Sequence[Tensor] = ()) -> bool:
        """Whether it may be overwritten, while these others are being read."""
        live = [each for name, each in self.tensors.items() if self._uses[name]]
        is_shared = any(each.storages & tensor.storages for each in (*live, *others))
        return tensor.is_writable and not (is_shared or self._writer.depth)

    def _apply(self, node: Node) -> None:
        w, known = self._writer, self._evaluated.tensors
        w.start(node.outputs[0])
        first, *others = (self.tensors[name] for name in node.inputs)
        results = [self._graph.types[name] for name in node.outputs]
        given = Site(node.op, node.attributes, [self._disguised(first), *others], results)
        s = widened(w, given)
        # An overwritten input is compared with eager mode's, which needs every value to be defined.
        is_defined = not known[node.outputs[0]].undefined.any()
        is_alike = s is given and first.type == results[0] and is_defined
        s.may_overwrite = is_alike and self._is_free(first, others)
        made = RULES[node.op](w, s)
        terms = [made] if isinstance(made, Term) else made
        is_view = node.op in VIEWS or (node.op == "astype" and first.type == results[0])
        if s.may_overwrite and not (s.overwrote or is_view) and w.odd(w.style.in_place / 2):
            terms = [w.let(each, "v") for each in terms]
            w.mutate(s.x.copy_(terms[0]))
            terms[0], s.overwrote = s.x, True
        for at, name in enumerate(node.outputs):
            term = narrowed(w, terms[at], s.results[at].dtype, results[at].dtype)
            shared = [first, *others] if is_view else [first] * (s.overwrote and not at)
            self.tensors[name] = Tensor(
                term=w.let(term, "v"),
                type=results[at],
                known=known[name],
                storages=frozenset([name]).union(*(each.storages for each in shared)),
                is_writable=node.op not in OVERLAPPING and all(x.is_writable for x in shared),
                site=None if s.overwrote or s is not given else s,
                mutations=w.mutations,
            )

    def _disguised(self, tensor: Tensor) -> Tensor:
        """Now and then a view or a copy with the same values."""
        w, x = self._writer, tensor.term
        if tensor.values is not None or not w.odd(0.3):
            return tensor
        spellings = [x.clone(), x.contiguous(), x.view_as(x), x[...]]
        spellings += [x.mT.contiguous().mT] * 2 * (tensor.type.rank > 1)
        return replace(tensor, term=w.let(w.pick(*spellings)), site=None)

    def _spoil_inputs(self, node: Node) -> None:
        """What was computed from an input, even by a copy, must not change when the input does."""
        w = self._writer
        for name in dict.fromkeys(name for name in node.inputs if name in self._graph.inputs):
            tensor = self.tensors[name]
            if tensor.type.dtype not in LIMITED and self._is_free(tensor) and w.odd(1.5):
                w.mutate(
                    w.pick(tensor.term.zero_(), tensor.term.fill_(1), tensor.term.logical_not_())
                )

    def _outlined(self, node: Node, callees: Sequence[Function]) -> None:
        w, is_branch, functions = self._writer, node.op == "if", []
        for callee in callees:
            with w.function("branch" if is_branch else "function") as function:
                results = self.write(callee)
                if is_branch:  # `cond` wants new tensors, with the same strides on both sides
                    results = [results[0].clone(memory_format=torch.contiguous_format)]
                w.statements.append(f"return {', '.join(map(str, results))}")
            functions.append(function)
        w.start(node.outputs[0])
        test = self.tensors[node.inputs[0]].term
        if not is_branch:
            call = functions[0]()
        elif self._has_independent_operands(callees) and not w.odd():
            call = torch.cond(test, *functions)
        else:
            call = torch.where(test, *(each() for each in functions))
        count = len(callees[0].results)
        terms = w.unpacked(call, count) if count > 1 else [w.let(call, "v")]
        storages = frozenset().union(*(self.tensors[name].storages for name in node.inputs))
        for name, term in zip(node.outputs, terms, strict=False):
            tensor_type, known = self._graph.types[name], self._evaluated.tensors[name]
            self.tensors[name] = Tensor(term=term, type=tensor_type, known=known, storages=storages)

    def _has_independent_operands(self, callees: Sequence[Function]) -> bool:
        """`cond` refuses two that share memory."""
        names = {name for callee in callees for name in callee.parameters}
        storages = [each for name in names for each in self.tensors[name].storages]
        return len(storages) == len(set(storages))
