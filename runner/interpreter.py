"""Starts the worker's programs in the interpreter of the TVM under test."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from ..coverage.cache import cache_folder
from ..graph.errors import InputError

WORKER_PARENT = Path(__file__).parent


@dataclass(frozen=True)
class Interpreter:
    python: Path
    root: Path | None = None
    build: Path | None = None

    @classmethod
    def find(
        cls, python: str | None = None, root: str | None = None, build: str | None = None
    ) -> "Interpreter":
        found = shutil.which(Path(python).expanduser()) if python else sys.executable
        if not found:
            mend = (
                "run `make relay` in the checkout" if ".venv-relay" in str(python) else "name one"
            )
            raise InputError(f"tvm.python={python} is not a Python interpreter; {mend}")
        source = Path(root).expanduser().resolve() if root else None
        if source and not (source / "python" / "tvm").is_dir():
            raise InputError(
                f"tvm.root={root} has no python/tvm; name the top of TVM's source tree"
            )
        built = Path(build).expanduser().resolve() if build else None
        # Not resolved: a virtual environment's interpreter is a link that must not be followed.
        return cls(Path(found).absolute(), source, built)

    @property
    def library_folders(self) -> list[Path]:
        """Where a source tree's libraries may be."""
        builds = [self.build, self.root / "build"] if self.root else []
        return [folder / below for folder in builds if folder for below in ("", "lib")]

    def command(self, program: str, *arguments: str) -> list[str]:
        """To be run in `WORKER_PARENT`."""
        return [str(self.python), "-m", f"worker.{program}", *arguments]

    def environment(self, scratch: Path) -> dict[str, str]:
        environment = {
            **os.environ,
            "GCOV_PREFIX": str(scratch),  # an instrumented TVM must never write to its build tree
            "TEST_DATA_ROOT_PATH": str(scratch),
            "PYTHONHASHSEED": "0",
            "TVM_FFI_DISABLE_TORCH_C_DLPACK": "1",
            # A server that has started threads cannot be forked.
            **dict.fromkeys(["TVM_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
        }
        environment.pop("PYTHONSAFEPATH", None)
        paths = [
            Path(each).absolute() for each in os.getenv("PYTHONPATH", "").split(os.pathsep) if each
        ]
        if self.root:
            paths.insert(0, self.root / "python")
            environment["PYTHONPYCACHEPREFIX"] = str(cache_folder() / "bytecode")
            for folder in self.library_folders[::-1]:
                if any(folder.glob("libtvm*")):
                    environment["TVM_LIBRARY_PATH"] = str(folder)
        environment["PYTHONPATH"] = os.pathsep.join(map(str, paths))
        return environment
