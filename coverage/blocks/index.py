"""The basic blocks of a compiler's own code in a library, found once a build."""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from iced_x86 import Decoder, FlowControl, Instruction

from ...compatibility.defaults import implied_tree
from ..cache import cached_entry, describe_file, digest
from ..source_tree import SourceTree
from .attribution import attribute_with_anchors
from .library import Library, read_section
from .objects import settle_files

_FORMAT = 2  # raise it when a change here or in the attribution gives another index
_INT3 = 0xCC


@dataclass(frozen=True)
class BlockIndex:
    offsets: np.ndarray  # uint32, from the load address, ascending
    originals: np.ndarray  # uint8, the first byte of each block
    file_of_block: np.ndarray
    files: np.ndarray
    # The file by the nearest anchor alone. Filters go by it, as they did in the first release, so
    # that a filtered run keeps its total and the numbers of its blocks.
    filtered_as: np.ndarray = field(default_factory=lambda: np.arange(0))
    is_unsure: np.ndarray = field(default_factory=lambda: np.arange(0))


def load_index(
    path: Path, notify: Callable[[str], None], tree: SourceTree | None = None
) -> BlockIndex:
    tree = tree or implied_tree()

    def fill(folder: Path) -> None:
        notify(f"Finding the basic blocks of {path.name}, once for this build.")
        np.savez(folder / "index.npz", **vars(_build_index(Library(path), tree)))

    build_id = read_section(path, ".note.gnu.build-id")
    # Stripping keeps the build id and changes the attribution, hence the size.
    identity = (build_id.data, path.stat().st_size) if build_id else describe_file(path)
    key = digest(_FORMAT, identity, tree)
    with np.load(cached_entry(f"blocks/{key}", fill) / "index.npz") as saved:
        return BlockIndex(**saved)


def _build_index(library: Library, tree: SourceTree) -> BlockIndex:
    attributed, anchors = attribute_with_anchors(library, tree)
    files, numbers = np.unique(list(attributed.values()), return_inverse=True)
    file_of_function = np.full(len(library.starts) + 1, -1)  # the spare one answers for -1
    file_of_function[list(attributed)] = numbers

    targets, fall_throughs, jumps = _decode_branches(library, sorted(attributed))
    # A conditional jump out of a function enters its cold part, which few anchors are near.
    parents, parts = library.functions_at(fall_throughs - 1), library.functions_at(targets)
    cold = (parts >= 0) & (parts < parents) & (file_of_function[parts] >= 0)
    file_of_function[parts[cold]] = file_of_function[parents[cold]]

    offsets = np.unique(np.concatenate([library.starts, targets, fall_throughs, jumps]))
    offsets = offsets[file_of_function[library.functions_at(offsets)] >= 0]
    originals = np.frombuffer(library.text.data, np.uint8)[offsets - library.text.address]
    offsets, originals = offsets[originals != _INT3], originals[originals != _INT3]
    functions = library.functions_at(offsets)
    filtered_as = file_of_function[functions].astype(np.int32)

    settled, unsure = settle_files(library, attributed, anchors)
    file_of_function[list(settled)] = np.searchsorted(files, list(settled.values()))
    file_of_block = file_of_function[functions].astype(np.int32)
    is_unsure = np.isin(functions, list(unsure))
    return BlockIndex(
        offsets.astype(np.uint32), originals, file_of_block, files, filtered_as, is_unsure
    )


def _decode_branches(library: Library, functions: Iterable[int]) -> list[np.ndarray]:
    """Both successors of every conditional branch, then the targets of direct jumps."""
    targets, fall_throughs, jumps = array("q"), array("q"), array("q")
    text, instruction = library.text, Instruction()
    conditional, unconditional = FlowControl.CONDITIONAL_BRANCH, FlowControl.UNCONDITIONAL_BRANCH
    for function in functions:
        start, end = int(library.starts[function]), int(library.ends[function])
        decoder = Decoder(64, text.data[start - text.address : end - text.address], ip=start)
        while decoder.can_decode:
            decoder.decode_out(instruction)
            flow = instruction.flow_control
            if flow == conditional:
                targets.append(instruction.near_branch_target)
                fall_throughs.append(instruction.next_ip)
            elif flow == unconditional:
                jumps.append(instruction.near_branch_target)
    return [np.array(addresses, dtype=np.int64) for addresses in (targets, fall_throughs, jumps)]
