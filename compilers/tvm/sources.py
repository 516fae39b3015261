"""How the meters know TVM's own code."""

from ...coverage.source_tree import SourceTree

__all__ = []  # internal

SOURCES = SourceTree(
    name="TVM",
    root_key="tvm.root",
    own_symbols=r"_ZZ?NK?3tvm|TVM",
    foreign_symbols=r"_ZZ?NK?(4llvm|2z3)",
)
