"""Explains why a user's own generator or compiler failed, or could not be loaded."""

import sys
import traceback
from types import FrameType, TracebackType

__all__ = []  # internal

KINDS = {"next_case": "generator", "write_script": "compiler"}


def is_plugin(owner: object) -> bool:
    return not type(owner).__module__.startswith("graphcov.")


def describe_failure(error: BaseException) -> str:
    """Names the plug-in, with the traceback from its first frame on. Empty if it was in none."""
    trace = error.__traceback__
    while trace and not _plugin_in(trace.tb_frame):
        trace = trace.tb_next
    return f"{_plugin_in(trace.tb_frame)} raised:\n{format_from(error, trace)}" if trace else ""


def describe_import_failure(error: BaseException) -> str:
    """The cause and the fix, to follow the words "cannot load CLASS"."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_name != "<module>":
        trace = trace.tb_next
    is_missing = isinstance(error, ModuleNotFoundError)
    if trace and is_missing:
        place = f"{trace.tb_frame.f_code.co_filename}, line {trace.tb_lineno}"
        return f": {place} needs a module that is missing ({error}). Install that."
    if trace or isinstance(error, SyntaxError):
        return f":\n{format_from(error, trace)}"
    parent, _, name = (error.name or "").rpartition(".") if is_missing else ("", "", "")
    if module := sys.modules.get(parent):
        classes = [
            f"{parent}.{key}"
            for key, each in vars(module).items()
            if isinstance(each, type) and any(hasattr(each, method) for method in KINDS)
            if not each.__module__.startswith("graphcov.")
        ]
        advice = (
            f"choose from: {', '.join(classes)}" if classes else "name a class, as in package.Class"
        )
        return f": {getattr(module, '__file__', None) or parent} has no {name!r}; {advice}"
    return (
        f" ({error}). Name it as in package.Class, and install its package "
        "or add its folder to PYTHONPATH."
    )


def format_from(error: BaseException, trace: TracebackType | None) -> str:
    return "".join(traceback.format_exception(type(error), error, trace)).rstrip()


def _plugin_in(frame: FrameType) -> str:
    owner = frame.f_locals.get("self")
    kind = next((kind for method, kind in KINDS.items() if hasattr(type(owner), method)), "")
    name = f"{type(owner).__module__}.{type(owner).__qualname__}"
    return f"the {kind} {name}" if kind and is_plugin(owner) else ""
