"""What a run keeps of the programs that it only screened. The programs themselves are not kept."""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...graph.changes import Change, changes_from_json
from ...graph.passes import KERNELS, PASSES

__all__ = []  # internal


@dataclass(frozen=True)
class Screened:
    """By its `seed`, a resumed run knows the program when the generator makes it again."""

    seed: int
    is_lowered: bool
    verdict: str
    symptom: str
    seconds: float  # of CPU time, with that for making it
    passes: Sequence[str]  # their names
    not_applied: Sequence[str]
    changes: Sequence[Change]
    units: np.ndarray
    python_lines: np.ndarray

    @property
    def has_kernels(self) -> bool:
        """Whether it went past graph passes, to a schedule or a pipeline."""
        return self.is_lowered or any(PASSES[name].phase == KERNELS for name in self.passes)


def pack_screened(programs: Sequence[Screened]) -> str:
    """Of the units, only how many there are."""
    rows = [[*plain, len(units), len(lines)] for *plain, units, lines in map(_values, programs)]
    return base64.b64encode(zlib.compress(json.dumps(rows).encode())).decode()


def _values(program: Screened) -> list:
    return list(vars(program).values())


def unpack_screened(text: str, units: np.ndarray, lines: np.ndarray) -> tuple[Screened, ...]:
    """`units` and `lines` are those of all the programs, in order."""
    programs = []
    for *plain, changes, count, line_count in json.loads(zlib.decompress(base64.b64decode(text))):
        own, units = np.split(units, [count])
        own_lines, lines = np.split(lines, [line_count])
        programs.append(Screened(*[*plain, changes_from_json(changes), own, own_lines]))
    return tuple(programs)
