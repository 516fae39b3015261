"""The Python in which a compiler lives. The host never imports a compiler itself."""

import functools
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from ..coverage.cache import cache_folder, cached_entry, digest
from ..graph.errors import InputError

__all__ = []  # internal

# Python checks the 16-byte header of a bytecode file, and fails to import if the rest is damaged.
_LOAD_BYTECODE = """\
import marshal, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob(f"*.{sys.implementation.cache_tag}*.pyc"):
    marshal.loads(path.read_bytes()[16:]).co_code
"""


@dataclass(frozen=True)
class Interpreter:
    """`root` and `build` are the source tree and the build folder of a user's own build."""

    # Slow packages that the compiler imports whenever they are installed, though it can do without.
    unwanted: ClassVar[tuple[str, ...]] = ()

    python: Path
    root: Path | None = None
    build: Path | None = None

    @classmethod
    def find(
        cls, python: str | None = None, root: str | None = None, build: str | None = None
    ) -> Self:
        """By default, the interpreter that runs graphcov."""
        found = shutil.which(Path(python).expanduser()) if python else sys.executable
        if not found:
            # The Makefile names each environment that it sets up after its target.
            target = re.search(r"\.venv-(\w+)/", str(python))
            fix = f"run `make {target[1]}` in the checkout" if target else "name one"
            raise InputError(f"{python} is not a Python interpreter; {fix}")
        folders = (Path(each).expanduser().resolve() if each else None for each in (root, build))
        # Not resolved: a virtual environment's interpreter is a link that must not be followed.
        return cls(Path(found).absolute(), *folders)

    def command(self, program: str, *arguments: str) -> list[str]:
        """Starts one of the worker's programs, from the folder that holds the worker."""
        return [str(self.python), "-m", f"worker.{program}", *arguments]

    def environment(self, scratch: Path) -> dict[str, str]:
        paths = filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))
        environment = {
            **os.environ,
            "GCOV_PREFIX": str(scratch),  # an instrumented build must never write to its own tree
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in paths),
            # Or importing one of the evaluators starts a thread that reports to its makers.
            "ORT_DISABLE_TELEMETRY": "1",
            # A server that has started threads cannot be forked.
            **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
        }
        environment.pop("PYTHONSAFEPATH", None)
        try:
            Path.home()
        except RuntimeError:  # as for a container's user with no name; compilers expect one
            environment["HOME"] = str(scratch)
        return environment

    def bytecode_folder(self) -> Path:
        """For PYTHONPYCACHEPREFIX, which keeps Python from writing into a source tree."""
        return _checked_bytecode(self.python, cache_folder() / "bytecode")

    def was_used(self) -> bool:
        """Whether this user has run it before. Nothing is started to find out."""
        return (cache_folder() / self._mark).exists()

    def mark_used(self) -> None:
        cached_entry(self._mark, lambda _: None)

    @property
    def _mark(self) -> str:
        return f"used-{digest(Interpreter(self.python, self.root, self.build))}"


@functools.cache
def _checked_bytecode(python: Path, folder: Path) -> Path:
    command = [python, "-I", "-B", "-c", _LOAD_BYTECODE, folder]
    if folder.is_dir() and subprocess.run(command, capture_output=True).returncode:
        shutil.rmtree(folder, ignore_errors=True)
    return folder
