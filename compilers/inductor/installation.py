"""Finds the PyTorch under test, and prepares it once for each build and machine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from ...coverage.cache import cached_entry, describe_file, digest
from ...frontends.torch.saved import INSTALLING
from ...frontends.writing.source import literal
from ...graph.errors import InputError
from ...runner.fork_server import Sandbox
from ...runner.servers import ServerPool
from ..errors import ErrorRules
from ..interpreter import Interpreter

__all__ = []  # internal

WARM_UP = Path(__file__).with_name("warm_up.py")
MODULES = ("numpy", "ml_dtypes", "torch")
LOCATE = "from importlib.util import find_spec as f; print(f('ml_dtypes') and f('torch').origin)"


class TorchInterpreter(Interpreter):
    def environment(self, scratch: Path) -> dict[str, str]:
        return super().environment(scratch) | {
            "TORCHINDUCTOR_CACHE_DIR": str(scratch / "inductor"),
            # Neither Inductor's workers nor those that autograd starts for a GPU survive a fork.
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "CUDA_VISIBLE_DEVICES": "",
        }


def preparation(headers: Path, *, has_vectors: bool = False) -> str:
    source = WARM_UP.read_text(encoding="utf-8")
    return f"{source}\nwarm_up({literal(str(headers))}, {has_vectors})\n"


def examine(interpreter: Interpreter) -> tuple[dict[str, Any], Path]:
    """What `warm_up.py` notes, and the folder of its precompiled headers."""
    found = subprocess.run(
        [interpreter.python, "-c", LOCATE], capture_output=True, text=True, cwd="/"
    )
    origin = Path(found.stdout.strip())
    if found.returncode or not origin.is_absolute():
        raise InputError(
            f"compiler=inductor needs torch and ml_dtypes in {interpreter.python}: {INSTALLING}"
        )
    tools = {name: shutil.which(name) for name in (os.getenv("CXX", "g++"), "openssl")}
    if lacking := [name for name, path in tools.items() if not path]:
        raise InputError(f"Inductor needs {' and '.join(lacking)} on the PATH; install that")

    def fill(folder: Path) -> None:
        sandbox, source = Sandbox(timeout=600), preparation(folder)
        with ServerPool(interpreter, MODULES, sandbox, ErrorRules(), preparation=source) as pool:
            outcome = pool.run(WARM_UP.read_text(encoding="utf-8"))
        if outcome.verdict != "ok":
            raise InputError(f"{interpreter.python} cannot run torch.compile ({outcome.headline})")
        (folder / "torch.json").write_text(json.dumps(outcome.notes))

    files = [describe_file(Path(str(path)).resolve()) for path in (origin, *tools.values())]
    entry = cached_entry(f"inductor-{digest(files, WARM_UP.read_bytes(), _processor())}", fill)
    return json.loads((entry / "torch.json").read_text()), entry


def _processor() -> list[str]:
    """Kernels are compiled for this very one, and the machines of a cluster may share a cache."""
    path = Path("/proc/cpuinfo")
    text = path.read_text() if path.exists() else ""
    return sorted(set(re.findall(r"^(?:model name|flags|Features).*", text, re.MULTILINE)))
