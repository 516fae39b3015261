"""Points an interpreter at the TVM under test."""

import os
from pathlib import Path
from typing import Self

from ...graph.errors import InputError
from ..interpreter import Interpreter

__all__ = []  # internal


def is_source_tree(folder: Path) -> bool:
    return (folder / "python" / "tvm").is_dir()


class TvmInterpreter(Interpreter):
    unwanted = ("torch",)

    @classmethod
    def find(
        cls, python: str | None = None, root: str | None = None, build: str | None = None
    ) -> Self:
        found = super().find(python, root, build)
        if found.root and not is_source_tree(found.root):
            raise InputError(
                f"tvm.root={root} has no python/tvm; name the top of TVM's source tree"
            )
        return found

    @property
    def library_folders(self) -> list[Path]:
        """Where a source tree's libraries may be."""
        builds = [self.build, self.root / "build"] if self.root else []
        return [folder / below for folder in builds if folder for below in ("", "lib")]

    def environment(self, scratch: Path) -> dict[str, str]:
        environment = super().environment(scratch) | {
            "TEST_DATA_ROOT_PATH": str(scratch),
            "TORCHINDUCTOR_CACHE_DIR": str(scratch / "inductor"),
            "TVM_FFI_DISABLE_TORCH_C_DLPACK": "1",
            "TVM_NUM_THREADS": "1",
        }
        if self.root:
            paths = str(self.root / "python"), environment["PYTHONPATH"]
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            environment["PYTHONPYCACHEPREFIX"] = str(self.bytecode_folder())
            for folder in self.library_folders[::-1]:
                if any(folder.glob("libtvm*")):
                    environment["TVM_LIBRARY_PATH"] = str(folder)
        return environment
