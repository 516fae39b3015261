"""Shows an exception in a user's own generator or compiler with its traceback."""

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
    """The traceback from the module's own code on. Empty if there is no such module."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_name != "<module>":
        trace = trace.tb_next
    return format_from(error, trace) if trace else ""


def format_from(error: BaseException, trace: TracebackType | None) -> str:
    return "".join(traceback.format_exception(type(error), error, trace)).rstrip()


def _plugin_in(frame: FrameType) -> str:
    owner = frame.f_locals.get("self")
    kind = next((kind for method, kind in KINDS.items() if hasattr(type(owner), method)), "")
    name = f"{type(owner).__module__}.{type(owner).__qualname__}"
    return f"the {kind} {name}" if kind and is_plugin(owner) else ""
