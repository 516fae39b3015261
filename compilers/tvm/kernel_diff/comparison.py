"""The implementations and the fusion that two TVMs chose for the same calls of one case."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ....frontends.writing.source import literal
from ...choices import Call, ChoiceChange, ChoiceComparison, Line
from .kernel_text import kernel_lines

__all__ = []  # internal

NOT_LEGALISED = Line("(no kernel)", "")

Notes = Mapping[str, Any]  # as recorder.py leaves them


Group = tuple[Call, ...]


@functools.cache
def recording_appendix(frontend: str) -> str:
    """Added to a case's script, it leaves the choices in the outcome's notes."""
    source = Path(__file__).with_name("recorder.py").read_text(encoding="utf-8")
    return (
        "\nrecorder = {'__name__': 'recorder'}\n"
        f"exec(compile({literal(source)}, 'recorder.py', 'exec'), recorder)\n"
        f"recorder['attach'](globals(), {literal(frontend)})\n"
    )


class _Choices:
    """One TVM's notes, by pipeline."""

    def __init__(self, notes: Notes, other: Notes) -> None:
        # An attribute that one version lacks has its default in the other, and says nothing.
        shared = {call["op"]: call["attributes"].keys() for call in other["calls"]}
        calls = [_call(each, shared.get(each["op"], each["attributes"])) for each in notes["calls"]]
        self.implementations: dict[tuple[str, Call], set[tuple[Line, ...]]] = defaultdict(set)
        for pipeline, number, chosen in notes["implementations"]:
            self.implementations[pipeline, calls[number]].add(_lines(chosen))
        self.groups: dict[str, list[Group]] = defaultdict(list)
        for pipeline, numbers in notes["groups"]:
            self.groups[pipeline].append(tuple(calls[number] for number in numbers))

    @property
    def pipelines(self) -> set[str]:
        return {pipeline for pipeline, _ in self.implementations}


def compare_choices(old_notes: Notes, new_notes: Notes) -> ChoiceComparison:
    old, new = _Choices(old_notes, new_notes), _Choices(new_notes, old_notes)
    paired = [key for key in old.implementations if key in new.implementations]
    changes = [
        ChoiceChange(
            kind="implementation",
            call=call,
            old=_joined(old.implementations[pipeline, call]),
            new=_joined(new.implementations[pipeline, call]),
            pipelines=(pipeline,),
        )
        for pipeline, call in paired
        if old.implementations[pipeline, call] != new.implementations[pipeline, call]
    ]
    for pipeline in sorted(old.groups.keys() & new.groups.keys()):
        changes += _fusion_changes(pipeline, old.groups[pipeline], new.groups[pipeline])
    reached = old.pipelines & new.pipelines
    made = {call for at, call in (*old.implementations, *new.implementations) if at in reached}
    compared = frozenset(call for _, call in paired)
    return ChoiceComparison(changes, compared, frozenset(made - compared))


def _fusion_changes(pipeline: str, old: list[Group], new: list[Group]) -> Iterator[ChoiceChange]:
    """Only calls that both make equally often count, since a rewrite is no choice of fusion."""
    old_count, new_count = (
        Counter(call for group in side for call in group) for side in (old, new)
    )
    common = [call for call in old_count if old_count[call] == new_count[call]]

    def members(group: Group) -> Group:
        return tuple(sorted(call for call in group if old_count[call] == new_count[call]))

    def unmatched(own: list[Group], other: list[Group]) -> list[Group]:
        surplus = Counter(map(members, own)) - Counter(map(members, other))
        return [group for group in own if members(group) in surplus]

    def holding(groups: list[Group], call: Call) -> tuple[Line, ...]:
        return tuple(
            Line(" + ".join(each.op for each in group), repr(members(group)))
            for group in dict.fromkeys(groups)
            if call in group
        )

    only_old, only_new = unmatched(old, new), unmatched(new, old)
    for call in common:
        if before := holding(only_old, call):
            after = holding(only_new, call)
            yield ChoiceChange(
                kind="fusion", call=call, old=before, new=after, pipelines=(pipeline,)
            )


def _call(record: Notes, names: Any) -> Call:
    attributes = [
        f"{name}={value}"
        for name, value in record["attributes"].items()
        if name in names and value not in (None, [])
    ]
    return Call(record["op"], ", ".join([*record["operands"], *attributes]))


def _lines(chosen: str | Sequence[str]) -> tuple[Line, ...]:
    """Relay names an implementation. Relax has no name for one, only the kernels."""
    if isinstance(chosen, str):
        return (Line(chosen, chosen),)
    return tuple(line for script in chosen for line in kernel_lines(script)) or (NOT_LEGALISED,)


def _joined(implementations: set[tuple[Line, ...]]) -> tuple[Line, ...]:
    return tuple(line for lines in sorted(implementations, key=repr) for line in lines)
