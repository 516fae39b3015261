"""Compiles the meters' C files on first use."""

import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

from .cache import cached_entry, digest
from .protocol import MeterError

_FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC")


def find_compiler() -> list[str] | None:
    """The command in `$CC`, else the system's C compiler."""
    chosen = shlex.split(os.environ.get("CC", ""))
    commands = [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]
    return next((command for command in commands if shutil.which(command[0])), None)


def compile_library(source: Path) -> Path:
    """The shared library made from one C file."""
    name = f"{source.stem}.so"

    def fill(folder: Path) -> None:
        compiler = find_compiler()
        if compiler is None:
            raise MeterError(
                "this meter needs a C compiler and none was found. "
                "Install gcc, name one in CC, or use coverage=python."
            )
        command = [*compiler, *_FLAGS, str(source), "-o", str(folder / name), "-ldl"]
        environment = {**os.environ, "TMPDIR": str(folder)}  # so that only one disk can be full
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace"
        )
        if result.returncode:
            raise MeterError(
                f"{compiler[0]} cannot compile {source}. Name a working C compiler in CC, "
                f"or use coverage=python.\n{result.stderr.strip()}"
            )

    key = digest(source.read_bytes(), _FLAGS, platform.machine(), platform.libc_ver())
    return cached_entry(f"native/{source.stem}-{key}", fill) / name
