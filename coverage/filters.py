"""Which of the compiler's source files count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .protocol import MeterError


@dataclass(frozen=True)
class SourceFilter:
    """Regular expressions, matched at the start of a path in the source tree."""

    include: tuple[str, ...] = ()  # empty: every file
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for pattern in (*self.include, *self.exclude):
            try:
                re.compile(pattern)
            except re.error as error:
                raise MeterError(
                    f"the coverage filter {pattern!r} is not a regular expression ({error}). "
                    "Write the start of a path, such as 'src/runtime/'."
                ) from error

    def accepts(self, path: str) -> bool:
        included = not self.include or any(re.match(pattern, path) for pattern in self.include)
        return included and not any(re.match(pattern, path) for pattern in self.exclude)

    def choose(self, paths: Sequence[str]) -> list[bool]:
        """Whether each path counts. A filter that leaves nothing would give a flat curve."""
        chosen = [self.accepts(path) for path in paths]
        if not any(chosen):
            example = f", such as {paths[len(paths) // 2]}" if paths else ""
            raise MeterError(
                f"no source file passes coverage.include={list(self.include)} and "
                f"coverage.exclude={list(self.exclude)}. Filters match the start of a path in "
                f"the source tree{example}."
            )
        return chosen
