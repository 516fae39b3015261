"""A compiler's published releases, and what each needs to be installed."""

from dataclasses import dataclass

__all__ = []  # internal


@dataclass(frozen=True, kw_only=True)
class Releases:
    distribution: str
