"""What each fork server runs once. As a script, its notes say what this PyTorch is."""

from __future__ import annotations

import platform
import subprocess
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch._inductor import codecache, config, cpp_builder, cpu_vec_isa
from torch._inductor.runtime.cache_dir_utils import cache_dir

__all__ = []  # internal

NOTES: dict[str, Any] = {}


def warm_up(headers: str, has_vectors: bool = False) -> None:
    """The first compilation imports much, tries the instruction sets, and precompiles a header.

    Only that header is kept, in `headers`. It is the same for every program.
    """
    warnings.filterwarnings("ignore", "dynamo_pgo force disabled")
    # A server that has started threads cannot be forked.
    torch.hub.tqdm.monitor_interval = 0  # pyright: ignore[reportPrivateImportUsage]
    torch.compiler.config.force_disable_caches = True
    config.cpp.vec_isa_ok = has_vectors or None
    codecache._HEADER_DIR, codecache._HEADER_LOCK_DIR = headers, cache_dir()
    x = torch.ones(40, requires_grad=True)
    torch.compile(lambda x: (x * 2).sum(), dynamic=True)(x).backward()
    with config.patch(cpp_wrapper=True), torch.no_grad():
        torch.compile(lambda x: x + 1)(x)
    torch._dynamo.reset()
    codecache._HEADER_DIR = cache_dir()  # a case may write only there


def main() -> None:
    offered = cpu_vec_isa.x86_isa_checker()
    working = [
        each
        for each in cpu_vec_isa.supported_vec_isa_list
        if set(str(each).split()) <= set(offered)
    ]
    version = subprocess.check_output([cpp_builder.get_cpp_compiler(), "--version"], text=True)
    NOTES.update(
        version=torch.__version__,
        package=str(Path(torch.__file__).parent),
        python_version=platform.python_version(),
        numpy_version=np.__version__,
        backend=version.partition("\n")[0],
        vectors=str(cpu_vec_isa.pick_vec_isa()),
        has_vectors=bool(working) and all(working),
    )
