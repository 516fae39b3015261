"""The order in which reduction leaves parts out."""

from collections.abc import Iterator

__all__ = []  # internal


def without_chunks(count: int) -> Iterator[list[int]]:
    """Positions with one run left out: halves first, single ones last."""
    size = count
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, count, size)):
            yield [at for at in range(count) if not start <= at < start + size]
