"""How often the blocks meter puts a block in the right source file.

python benchmarks/attribution.py tvm.python=.venv-tvm25/bin/python --sources TREE
python benchmarks/attribution.py tvm=relay
python benchmarks/attribution.py compiler=onnxruntime

The truth comes from virtual methods, which stay recognisable in a stripped library, and which the
meter does not use. A method that only one class has belongs to the .cc file in TREE that defines
the class. Without sources, it belongs to the .cc file that is named after the class, if the meter
knows one; that leaves out the files that never name themselves.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from graphcov.coverage.blocks.index import load_index
from graphcov.coverage.blocks.library import Library, read_section
from graphcov.experiments.configuration.assembly import create_compiler
from graphcov.experiments.configuration.composing import compose_config

RELATIVE, ABSOLUTE = 8, 1  # kinds of relocation
CLASS_NAME = re.compile(rb"\*?N(\d\w+)E\0")


def pointers(library: Library) -> dict[int, int]:
    """From the address of each pointer in the library's data to where it points."""
    relocations, symbols = (read_section(library.path, name) for name in (".rela.dyn", ".dynsym"))
    assert relocations and symbols
    places, details, addends = np.frombuffer(relocations.data, "<i8").reshape(-1, 3).T
    values = np.frombuffer(symbols.data, "<i8").reshape(-1, 3)[:, 1]
    kept = np.isin(details & 0xFFFFFFFF, (RELATIVE, ABSOLUTE))
    targets = addends + values[details >> 32]
    return dict(zip(places[kept].tolist(), targets[kept].tolist(), strict=True))


def innermost(mangled: str) -> str:
    """The last name in 3tvm5relax3Foo; "" for a template."""
    name = ""
    while length := re.match(r"\d+", mangled):
        end = length.end() + int(length[0])
        name, mangled = mangled[length.end() : end], mangled[end:]
    return "" if mangled else name


def classes_of_methods(library: Library) -> dict[int, str]:
    """A vtable points to its type's record, which points to its name, and then to its methods."""
    targets, constants = pointers(library), read_section(library.path, ".rodata")
    assert constants
    records = {
        place - 8: innermost(match[1].decode())
        for place, target in targets.items()
        if target >= constants.address
        and (match := CLASS_NAME.match(constants.data, target - constants.address))
    }
    functions = library.functions_at(np.array(list(targets.values()))).tolist()
    methods = dict(zip(targets, functions, strict=True))
    owners = defaultdict(set)
    for place, target in targets.items():
        slot = place + 8
        while target in records and methods.get(slot, -1) >= 0:
            owners[methods[slot]].add(records[target])
            slot += 8
    return {method: names.pop() for method, names in owners.items() if len(names) == 1}


def homes_of_classes(sources: Path | None, files: list[str]) -> dict[str, str]:
    """By the class's name in lower case."""
    homes = defaultdict(set)
    for path in sources.rglob("*.[ch]*") if sources else ():
        text = path.read_text(errors="replace") if path.is_file() else ""
        for name in re.findall(r"^(?:class|struct) (\w+)[^;{]*\{", text, re.MULTILINE):
            homes[name.lower()].add(path.relative_to(sources).as_posix())
    for path in () if sources else files:
        homes[PurePosixPath(path).stem.replace("_", "")].add(path)
    single = {name: paths.pop() for name, paths in homes.items() if len(paths) == 1}
    return {name: path for name, path in single.items() if path.endswith(".cc")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--sources", type=Path, help="the source tree of the same release")
    options = parser.parse_intermixed_args()
    compiler = create_compiler(compose_config(options.overrides))
    library = Library(compiler.build.libraries[0])
    index = load_index(library.path, print, compiler.build.tree)
    homes = homes_of_classes(options.sources, index.files.tolist())
    truths = {
        method: homes[name.lower()]
        for method, name in classes_of_methods(library).items()
        if name.lower() in homes
    }
    functions = library.functions_at(index.offsets.astype(np.int64))
    is_known = np.isin(functions, list(truths))
    truth = np.array([truths[function] for function in functions[is_known].tolist()])
    print(f"{compiler.title}: the truth is known for {len(truth):,} of {len(functions):,} blocks")
    print(f"{index.is_unsure.mean():.1%} of all blocks are marked as unsure")
    print(f"{1 - np.isin(truth, index.files).mean():.1%} are of files that never name themselves")
    is_sure = ~index.is_unsure[is_known]
    for title, numbers, kept in (
        ("nearest anchor", index.filtered_as, slice(None)),
        ("the meter", index.file_of_block, slice(None)),
        ("its sure blocks", index.file_of_block, is_sure),
        ("its unsure blocks", index.file_of_block, ~is_sure),
    ):
        found, right = index.files[numbers[is_known]][kept], truth[kept]
        folders = [np.char.rpartition(each, "/")[:, 0] for each in (found, right)]
        in_file, in_folder = np.mean(found == right), np.mean(folders[0] == folders[1])
        print(f"{title:18}{len(right):8,} blocks  file {in_file:.1%}  folder {in_folder:.1%}")


if __name__ == "__main__":
    main()
