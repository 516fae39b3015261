"""Its short reproducers."""

from typing import Any

from ..short_form import ShortForm

__all__ = []  # internal


class RuntimeShortForm(ShortForm):
    def __init__(self, compiler: Any) -> None:
        self._compiler = compiler
