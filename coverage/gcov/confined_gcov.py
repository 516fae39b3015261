"""gcovr runs this in place of gcov: `confined_gcov.py SETTINGS_FILE GCOV [ARGUMENT ...]`.

gcov writes into its working folder and looks there for sources with relative paths, so gcovr
would run it inside the user's tree. This runs it in the first stand-in folder from which it finds
the sources, and gives gcovr real, absolute paths. A source that does not count need not exist.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

_CREATED = re.compile(rb"(?<=[Cc]reating ['`])(.*)(?='$)", re.MULTILINE)
_SOURCE_MISSING = re.compile(
    rb"^(?:.*[Cc]annot open source file (.*)|(.*): No such file or directory)\n", re.MULTILINE
)
_OBJECT_OPTION = "--object-directory="


def main() -> int:
    settings = json.loads(Path(sys.argv[1]).read_bytes())
    folders, needless = [Path(folder) for folder in settings["folders"]], set(settings["needless"])

    def drop_if_needless(line: re.Match[bytes]) -> bytes:
        return b"" if os.path.normpath(os.fsdecode(line[1] or line[2])) in needless else line[0]

    # gcov finds an object's files beside the one that it is given.
    command = [argument for argument in sys.argv[2:] if not argument.startswith(_OBJECT_OPTION)]
    while True:
        folder = folders.pop(0)
        result = subprocess.run(command, cwd=folder, capture_output=True)
        errors = _SOURCE_MISSING.sub(drop_if_needless, result.stderr)
        if not folders or not _SOURCE_MISSING.search(errors):
            break
    for name in _CREATED.findall(result.stdout):
        _name_real_source(folder / os.fsdecode(name))
    output = _CREATED.sub(lambda name: os.fsencode(folder) + b"/" + name[0], result.stdout)
    sys.stdout.buffer.write(output)
    sys.stderr.buffer.write(errors)
    return result.returncode


def _name_real_source(listing: Path) -> None:
    """A text listing starts with the path of its source. gcovr resolves those in JSON itself."""
    if listing.suffix != ".gcov" or not listing.exists():
        return
    with listing.open("rb") as file:
        head, key, source = file.readline().rstrip(b"\n").partition(b"Source:")
        if not key or source.startswith(b"/"):
            return
        rest = file.read()
    real = (listing.parent / os.fsdecode(source)).resolve()
    listing.write_bytes(head + key + os.fsencode(real) + b"\n" + rest)


if __name__ == "__main__":
    sys.exit(main())
