"""Finds out what a TVM can do, once for each build."""

import json
import os
import platform
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...coverage.cache import cached_entry, describe_file, digest
from ...graph.builder import GraphBuilder
from ...graph.errors import InputError, describe_unknown
from ...graph.model import Case
from ...graph.passes import PROCESSORS
from ...graph.tensors import DTYPES, FLOAT8, Draw
from ...graph.values import evaluate_case
from ...runner.fork_server import Sandbox
from ...runner.outcome import Outcome
from ...runner.servers import ServerPool
from .errors import TvmErrorRules
from .installation import FIXES, Installation
from .interpreter import TvmInterpreter
from .script import Compilation, script_and_needs

__all__ = []  # internal

DESCRIBE = Path(__file__).with_name("describe.py")
PATIENCE_SECONDS = 600
OLDEST = {"relay": (0, 8), "relax": (0, 25)}


def probe(interpreter: TvmInterpreter) -> Installation:
    """Raises `InputError` unless the interpreter has a TVM that can compile and run a graph."""
    origins = ask(interpreter, "locate")["origins"]
    if not origins[0]:
        raise InputError(
            f"{interpreter.python} has no TVM. Install apache-tvm there, "
            "or name a source tree with tvm.root=…"
        )
    package = Path(origins[0]).parent
    folders = [package, package / "lib", package.parents[1] / "build", *interpreter.library_folders]
    folders += [Path(each) for each in os.getenv("TVM_LIBRARY_PATH", "").split(os.pathsep) if each]
    files = [Path(origin) for origin in origins if origin]
    files += sorted(path for folder in folders for path in folder.glob("libtvm*") if path.is_file())
    probing = [Path(__file__).read_bytes(), DESCRIBE.read_bytes()]
    key = digest(interpreter, [describe_file(path) for path in files], probing, DTYPES)

    def fill(folder: Path) -> None:
        (folder / "tvm.json").write_text(json.dumps(_examine(interpreter)))

    entry = cached_entry(f"probe-{key}", fill)
    interpreter.mark_used()
    return _installation(interpreter, json.loads((entry / "tvm.json").read_text()))


def check_disabled_passes(tvm: Installation, frontend: str, names: Sequence[str]) -> None:
    """TVM ignores a name that no pass has."""
    known = pass_names(tvm, frontend)
    for name in names:
        if name not in known:
            shown = [each if each == each.strip() else repr(each) for each in known]
            problem = describe_unknown("pass", name, shown)
            raise InputError(f"disabled_passes, for TVM {tvm.version}: {problem}")


def pass_names(tvm: Installation, frontend: str) -> list[str]:
    """Not a part of the probe, since few runs need them."""
    frontend = tvm.compilation(frontend).ir
    files = [describe_file(path) for path in (tvm.package / "__init__.py", *tvm.libraries)]

    def fill(folder: Path) -> None:
        (folder / "passes.json").write_text(json.dumps(ask(tvm.interpreter, "pass_names")))

    entry = cached_entry(f"passes-{digest(tvm.interpreter, files, DESCRIBE.read_bytes())}", fill)
    return json.loads((entry / "passes.json").read_text())[frontend]


def _installation(interpreter: TvmInterpreter, facts: dict[str, Any]) -> Installation:
    others = [f"config {name}" for name in facts["settings"]]
    others += [f"processor {name}" for name in _runnable_processors()]
    features = {
        frontend: frozenset([*functions, *facts.get("dtypes", DTYPES), *others])
        for frontend, functions in facts["functions"].items()
    }
    if "relax" in features:  # every Relax that is new enough has these, so they need no trial
        features["relax"] |= frozenset(FLOAT8)
    if (onnx := facts["onnx"] or {}) and "relax" in features:
        features["onnx"] = features["relax"]
    if facts["torch"] and "relax" in features:
        features["torch"] = features["relax"]
    return Installation(
        interpreter=interpreter,
        version=facts["version"],
        llvm=facts["llvm"],
        python_version=facts["python_version"],
        numpy_version=facts["numpy_version"],
        package=Path(facts["package"]),
        libraries=tuple(map(Path, facts["libraries"])),
        target=facts.get("target", "llvm"),
        features=features,
        onnx_version=onnx.get("version", ""),
        torch_version=facts["torch"],
        newest_opset=onnx.get("newest_opset", 0),
    )


def _runnable_processors() -> list[str]:
    """Never cached, since the machines of a cluster may share a cache."""
    try:
        flags = set(Path("/proc/cpuinfo").read_text().split())
    except OSError:
        return []
    return [name for name, needed in PROCESSORS.items() if flags.issuperset(needed.split())]


def ask(interpreter: TvmInterpreter, question: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="graphcov-") as scratch:
        try:
            process = subprocess.run(
                [interpreter.python, DESCRIBE, question],
                cwd=scratch,
                env=interpreter.environment(Path(scratch)),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=PATIENCE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"cannot run tvm.python={interpreter.python}: {error}") from None
    try:
        return dict(json.loads(process.stdout.splitlines()[-1]))
    except (IndexError, TypeError, ValueError):
        lines = process.stderr.strip().splitlines() or [f"exit status {process.returncode}"]
        cause = next((line for line in lines[::-1] if re.match(r"[\w.]+Error", line)), lines[-1])
        raise InputError(
            f"{interpreter.python} cannot import TVM ({cause}). "
            "Set tvm.python to a Python 3.8 or later in which `import tvm` works."
        ) from None


def _examine(interpreter: TvmInterpreter) -> dict[str, Any]:
    facts = ask(interpreter, "describe")
    name = f"TVM {facts['version']} in {interpreter.python}"
    if not facts["llvm"]:
        raise InputError(
            f"{name} was built without LLVM, so it cannot compile for the CPU. "
            "Rebuild it with USE_LLVM, or use the apache-tvm wheel."
        )
    release = tuple(map(int, re.findall(r"\d+", facts["version"])[:2]))
    facts["functions"] = {ir: v for ir, v in facts["functions"].items() if release >= OLDEST[ir]}
    if not facts["functions"]:
        raise InputError(f"{name} has no Relay of 0.8 to 0.19, and {FIXES['relax']}")

    tvm = _installation(interpreter, facts)
    compilation = tvm.compilation(levels=[0])
    with open_pool(tvm, compilation) as pool:
        failure = ""
        # A cross-compiler's default triple is not this machine's.
        for target in ("llvm", f"llvm -mtriple={platform.machine()}-linux-gnu"):
            trial = replace(compilation, target=target, pipelines=compilation.pipelines[:1])
            outcome = try_dtype(pool, trial, "float32")
            if outcome.verdict == "ok":
                working = [each for each in DTYPES if not try_dtype(pool, trial, each).message]
                return {**facts, "target": target, "dtypes": working}
            failure = failure or outcome.headline
    raise InputError(f"{name} cannot compile and run an addition ({failure}). Check that build.")


def open_pool(tvm: Installation, compilation: Compilation) -> ServerPool:
    sandbox = Sandbox(timeout=PATIENCE_SECONDS)
    return ServerPool(tvm.interpreter, compilation.modules, sandbox, TvmErrorRules())


def try_dtype(pool: ServerPool, compilation: Compilation, dtype: str) -> Outcome:
    builder = GraphBuilder()
    x = builder.input([4], dtype, draw=Draw(0, 9))
    wide = builder.apply("astype", x, dtype="float32")
    builder.apply("astype", builder.apply("add", wide, wide), dtype=dtype)
    script, _ = script_and_needs(evaluate_case(Case(builder.build())), compilation)
    return pool.run(script.source)
