"""Cuts IR down to what a reader must see."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

__all__ = []  # internal

MOST_LINES = 80
LONGEST_LINE = 400
CONTEXT = 4


def excerpt(text: str, wanted: Collection[int] | None = None) -> str:
    """Of a long text, the first of the `wanted` lines, with a mark for each gap."""
    lines = text.strip("\n").splitlines()
    kept = range(len(lines))
    if len(lines) > MOST_LINES:
        kept = [at for at in kept if wanted is None or at in wanted][:MOST_LINES]
    shown, expected = [], 0
    for at in [*kept, len(lines)]:
        if at > expected:
            shown.append(f"# ... {at - expected} line{'s' * (at - expected > 1)} left out")
        shown += map(_shortened, lines[at : at + 1])
        expected = at + 1
    return "\n".join(shown)


def contrast(before: Sequence[str], after: Sequence[str]) -> tuple[str, str]:
    """Of two lists of definitions those that differ, and of long ones the lines that do."""
    shared = set(before) & set(after) if set(before) != set(after) else ()
    old, new = (
        "\n\n".join(each.strip("\n") for each in side if each not in shared)
        for side in (before, after)
    )
    if not (old and new):
        return excerpt(old or "\n\n".join(before)), excerpt(new or "\n\n".join(after))
    matcher = SequenceMatcher(None, old.splitlines(), new.splitlines())
    hunks = [each for group in matcher.get_grouped_opcodes(CONTEXT) for each in group]
    return (
        excerpt(old, {at for _, start, end, _, _ in hunks for at in range(start, end)} or None),
        excerpt(new, {at for _, _, _, start, end in hunks for at in range(start, end)} or None),
    )


def _shortened(line: str) -> str:
    half = LONGEST_LINE // 2
    return line.rstrip() if len(line) <= LONGEST_LINE else f"{line[:half]} ... {line[-half:]}"
