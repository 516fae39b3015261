"""How the meters tell a compiler's own code from what is linked with it."""

from dataclasses import dataclass

__all__ = []  # internal


@dataclass(frozen=True, kw_only=True)
class SourceTree:
    """The patterns are regular expressions, matched at the start of a mangled symbol."""

    name: str = "the compiler"
    roots: tuple[str, ...] = ("src/",)  # the folders at its top that hold the compiled sources
    own_symbols: str | None = None
    foreign_symbols: str | None = None
    root_key: str = "the compiler's root"  # what a user sets to say where the tree lies
