"""Sees which passes change a module, and whether they leave it as it must be."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Callable, ClassVar

import tvm

from ....frontends.writing.monitor import Monitor

__all__ = []  # internal


class PassWatch:
    """A flaw is raised only once all else has gone well, since a failure may say more."""

    monitor: ClassVar[Any] = Monitor()
    flaws: ClassVar[list] = []

    def __init__(self, module: Any) -> None:
        self.is_sound = not flaw_of(module, None)
        self.unseen(module)

    @classmethod
    def reporting(cls, main: Callable[[Any], None]) -> Callable[..., None]:
        def watched(monitor: Any = cls.monitor) -> None:
            cls.monitor, cls.flaws = monitor, []
            main(monitor)
            for name, flaw in cls.flaws[:1]:
                monitor.stage("compile")
                monitor.enter_pass(name)
                raise AssertionError(flaw)

        return watched

    def unseen(self, module: Any) -> Any:
        """For a step that is no pass of the case."""
        self.digest, self.calls = digest_of(module), calls_of(module)
        self.result = result_type(module)
        return module

    def after(self, name: str, module: Any) -> Any:
        if digest_of(module) != self.digest:
            calls, result = self.calls, None if name == "Gradient" else self.result
            self.unseen(module)
            self.monitor.changed(name, traits(calls - self.calls), traits(self.calls - calls))
            if self.is_sound and (flaw := flaw_of(module, result)):
                self.flaws.append((name, flaw))
                self.is_sound = False
        return module


def digest_of(module: Any) -> int:
    if hasattr(tvm.ir, "structural_hash"):
        return vars(tvm.ir)["structural_hash"](module)
    return __import__("tvm_ffi").structural_hash(module)


def type_of(value: Any) -> Any:
    return getattr(value, "struct_info", None) or value.ty


def is_relax(function: Any) -> bool:
    return type(function).__module__.startswith("tvm.relax")


def result_type(module: Any) -> Any:
    found = (each for key, each in module.functions.items() if key.name_hint == "main")
    return next((type_of(each).ret for each in found if is_relax(each)), None)


def calls_of(module: Any) -> Counter:
    """Each with its function, and that of a kernel with the kernel's own hash."""
    functions = {key.name_hint: each for key, each in module.functions.items()}
    calls: Counter = Counter()
    blocks = [(name, x.body.blocks) for name, x in functions.items() if is_relax(x)]
    for owner, block in ((name, block) for name, each in blocks for block in each):
        for binding in block.bindings:
            name = getattr(getattr(binding.value, "op", None), "name", "")
            if not name:
                continue
            kernel = None
            if name.startswith("relax.call_tir"):
                name = binding.value.args[0].name_hint
                kernel = name in functions and digest_of(functions[name])
            result = type_of(binding.var)
            result = next(iter(getattr(result, "fields", ())), result)
            kind = "static" if None not in sizes_of(result) else "symbolic"
            operator = re.sub(r"^relax\.(nn\.|image\.)?|(?<=fused).*|\d+$", "", name)
            dtype, rank = str(getattr(result, "dtype", "")), getattr(result, "ndim", -1)
            calls[f"{operator} {dtype or None} {rank} {kind}", owner, kernel] += 1
    return calls


def traits(calls: Counter) -> list[str]:
    return sorted({call for call, _, _ in calls})


def sizes_of(tensor: Any) -> list:
    """`None` for one that is no number."""
    sizes = getattr(getattr(tensor, "shape", None), "values", [None])
    return [size.value if type(size).__name__ == "IntImm" else None for size in sizes]


def flaw_of(module: Any, result: Any) -> str:
    """`result` is the type that `main` had, if it must have kept it."""
    if not any(map(is_relax, module.functions.values())):
        return ""
    try:
        if vars(tvm)["relax"].analysis.well_formed(module) is False:
            return "the IR is ill-formed"
    except Exception as error:
        return f"the IR is ill-formed: {error}"
    if result is not None and contradict(result, result_type(module)):
        return f"the result's type changed\nfrom {result} to {result_type(module)}"
    return ""


def contradict(old: Any, new: Any) -> bool:
    """A pass may know more of a type, or less, but nothing else."""
    if hasattr(old, "fields") and hasattr(new, "fields"):
        return len(old.fields) != len(new.fields) or any(map(contradict, old.fields, new.fields))
    if not (hasattr(old, "ndim") and hasattr(new, "ndim")):
        return False
    pairs = [(old.ndim, new.ndim), (str(getattr(old, "dtype", "")), str(getattr(new, "dtype", "")))]
    pairs += zip(sizes_of(old), sizes_of(new))
    return any(a != b and not {a, b} & {None, -1, "", "None"} for a, b in pairs)
