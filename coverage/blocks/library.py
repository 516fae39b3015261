"""What the blocks meter reads from an x86-64 ELF library."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ..protocol import MeterError

# Version 1; pointers are 4 bytes, relative to themselves; the table's are relative to its section.
_UNWIND_TABLE_ENCODING = bytes([0x01, 0x1B, 0x03, 0x3B])
_SYMBOL = np.dtype("<u4,u1,u1,<u2,<u8,<u8")  # Elf64_Sym
_FUNCTION_SYMBOL, _FILE_SYMBOL = 2, 4
_SOURCE_PATH = re.compile(rb"[^\0-\x1f]{1,400}\.(?:cc|cpp|c|h)(?=\0)")


@dataclass(frozen=True)
class Section:
    address: int
    data: bytes

    def words_at(self, addresses: np.ndarray) -> np.ndarray:
        """The signed 32-bit numbers at these addresses, aligned or not."""
        positions = (addresses - self.address)[:, None] + np.arange(4)
        return np.frombuffer(self.data, np.uint8)[positions].view("<i4")[:, 0].astype(np.int64)


@dataclass(frozen=True)
class Symbol:
    name: bytes
    address: int
    unit: tuple[int, str] | None  # for a local symbol: its object's place in link order, and name


class Library:
    """Functions are numbered by address; `starts` and `ends` bound them.

    `unwind_entries` has the address of each one's entry in the unwind table.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = self._require(".text")
        self.starts, self.ends, self.unwind_entries = self._read_functions()

    def functions_at(self, addresses: np.ndarray) -> np.ndarray:
        """The function that holds each address, or -1."""
        functions = np.searchsorted(self.starts, addresses, side="right") - 1
        return np.where((functions >= 0) & (addresses < self.ends[functions]), functions, -1)

    def source_references(self) -> list[tuple[int, str]]:
        """Each function that takes the address of a `__FILE__` string, with that string."""
        constants = self._require(".rodata")
        code = np.frombuffer(self.text.data, np.uint8)
        # lea REGISTER, [rip + displacement]: a REX.W prefix, 0x8D, and a ModRM byte 00xxx101.
        opcodes = np.flatnonzero(code[1:-5] == 0x8D) + 1
        opcodes = opcodes[(code[opcodes - 1] & 0xFB == 0x48) & (code[opcodes + 1] & 0xC7 == 5)]
        sites = opcodes + self.text.address
        targets = sites + 6 + self.text.words_at(sites + 2) - constants.address
        paths = {
            target: match.group().decode(errors="replace")
            for target in np.unique(targets[targets >= 0]).tolist()
            if (match := _SOURCE_PATH.match(constants.data, target))
        }
        functions = self.functions_at(sites)
        found = np.isin(targets, list(paths)) & (functions >= 0)
        pairs = zip(functions[found].tolist(), targets[found].tolist(), strict=True)
        return [(function, paths[target]) for function, target in pairs]

    def symbols(self) -> Iterator[Symbol]:
        """Function symbols. A stripped library has only those that it exports."""
        table, names = read_section(self.path, ".symtab"), ".strtab"
        if table is None:
            table, names = self._require(".dynsym"), ".dynstr"
        strings = self._require(names).data
        unit = None
        # pyelftools takes seconds over a table of this size.
        for place, row in enumerate(np.frombuffer(table.data, _SYMBOL).tolist()):
            start, info, _, _, address, _ = row
            name = strings[start : strings.index(b"\0", start)]
            if info & 0xF == _FILE_SYMBOL:
                unit = (place, name.decode(errors="replace")) if name else None
            elif info & 0xF == _FUNCTION_SYMBOL and address:
                yield Symbol(name, address, None if info >> 4 else unit)

    def _read_functions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From the unwind table, which stripping leaves in place."""
        header, frames = self._require(".eh_frame_hdr"), self._require(".eh_frame")
        if header.data[:4] != _UNWIND_TABLE_ENCODING:
            raise _unreadable(self.path, "its unwind table has an unusual encoding")
        count = int.from_bytes(header.data[8:12], "little")
        table = np.frombuffer(header.data, "<i4", 2 * count, 12).astype(np.int64) + header.address
        starts, entries = table[0::2], table[1::2]
        ends = starts + frames.words_at(entries + 12)
        usual = frames.words_at(entries + 8) + entries + 8 == starts
        in_text = (starts >= self.text.address) & (ends <= self.text.address + len(self.text.data))
        kept = usual & in_text
        return starts[kept], ends[kept], entries[kept]

    def _require(self, name: str) -> Section:
        section = read_section(self.path, name)
        if section is None:
            raise _unreadable(self.path, f"it has no {name} section")
        return section


def read_section(path: Path, name: str) -> Section | None:
    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            if elf["e_machine"] != "EM_X86_64":
                raise _unreadable(path, "it is not x86-64 code")
            section = elf.get_section_by_name(name)
            return None if section is None else Section(section["sh_addr"], section.data())
    except (OSError, ELFError) as error:
        raise _unreadable(path, str(error)) from error


def _unreadable(path: Path, cause: str) -> MeterError:
    return MeterError(f"cannot find the basic blocks of {path}: {cause}. Use coverage=python.")
