"""Finds the gcov program that can read a build."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from ..protocol import MeterError
from .build import InstrumentedBuild


def find_gcov(build: InstrumentedBuild, chosen: str | None) -> str:
    """The user's command if it fits the compiler, else the first usual one that does."""
    major = build.version.major
    usual = [f"gcov-{major}", "gcov"] if build.by_gcc else ["llvm-cov gcov"]
    objections = []
    for command in [chosen] if chosen else usual:
        objection = _try(command, build)
        if objection is None:
            program, *arguments = shlex.split(command)
            # gcovr runs it in another folder.
            return shlex.join([str(Path(shutil.which(program) or program).absolute()), *arguments])
        objections.append(f"`{command}` {objection}")
    compiler = f"GCC {major}" if build.by_gcc else "Clang"
    raise MeterError(
        f"no gcov matches the compiler of {build.folder} ({compiler}, format {build.version}): "
        f"{'; '.join(objections)}. Set coverage.gcov to the gcov that came with that compiler."
    )


def _try(command: str, build: InstrumentedBuild) -> str | None:
    smallest = min(build.notes, key=lambda path: path.stat().st_size)
    try:
        result = subprocess.run(
            [*shlex.split(command), "--no-output", smallest],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"LC_ALL": "C"},
        )
    except (OSError, ValueError) as error:
        return f"cannot be run ({error})"
    if mismatch := re.search(r"version '[^']+', prefer[^']*'([^']+)'", result.stderr):
        return f"reads format {mismatch[1]}"
    # A stale .gcda file in the build tree is no fault of the program.
    if result.returncode and ".gcda" not in result.stderr:
        return f"fails on {smallest} ({result.stderr.strip() or f'status {result.returncode}'})"
    return None
