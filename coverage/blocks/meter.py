"""C++ coverage of a stock library, by a one-shot breakpoint on every basic block."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..bitmap import HITS_FILE, BitmapMeter
from ..filters import SourceFilter
from ..native import compile_library
from ..protocol import AgentSpec
from ..source_tree import SourceTree
from ..tally import Tally
from .index import load_index


def create_blocks_meter(
    library: Path,
    *,
    sources: SourceFilter,
    work_folder: Path,
    notify: Callable[[str], None],
    tree: SourceTree | None = None,
) -> BitmapMeter:
    handler = compile_library(Path(__file__).with_name("breakpoints.c"))
    index = load_index(library, notify, tree)
    files = index.files.tolist()
    accepted = np.array(sources.choose(files))
    chosen = accepted[index.filtered_as]
    # A block that a filter lets in must not show under a file that it keeps out.
    is_stray = ~accepted[index.file_of_block]
    file_of_block = np.where(is_stray, index.filtered_as, index.file_of_block)[chosen]
    unsure = np.bincount(file_of_block[(index.is_unsure | is_stray)[chosen]], minlength=len(files))
    options = {"library": str(library), "handler": str(handler), "hits": HITS_FILE}
    for name, values in {"offsets": index.offsets, "originals": index.originals}.items():
        options[name] = str(work_folder / f"block-{name}")
        Path(options[name]).write_bytes(values[chosen].tobytes())
    agent = AgentSpec(Path(__file__).with_name("agent.py"), options, restarts=True)
    return BitmapMeter(
        "blocks", "basic blocks", agent, Tally(files, file_of_block, unsure.tolist())
    )
