"""Leaves to TVM's PyTorch importer all that it can convert."""

from __future__ import annotations

from typing import Any

import torch
from tvm.relax.frontend.torch.exported_program_translator import ExportedProgramImporter

__all__ = []  # internal


def decompositions_for_importer() -> dict[Any, Any]:
    """PyTorch's default ones, for only those operators that have no converter."""
    known = ExportedProgramImporter().convert_map
    table: dict[Any, Any] = torch.export.default_decompositions().materialize()
    return {key: rule for key, rule in table.items() if key.__name__ not in known}
