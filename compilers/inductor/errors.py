"""Reads the errors of `torch.compile`."""

import re

from ..errors import Diagnosis, ErrorRules, Raised

__all__ = []  # internal

PLACE = re.compile(r".*/(torch/(?!_ops\.py|utils/_stats\.py).*\.py)$")
WRAPPING = re.compile(r"^backend='\w+' raised:\n|\n+Set TORCHDYNAMO_VERBOSE=1.*", re.DOTALL)
# Dynamo says that it cannot capture this, or the user's options leave no kernel to choose.
REFUSING_TYPES = {"Unsupported", "UncapturedHigherOrderOpError"}
NO_CHOICE = "NoValidChoicesError"
MADE_UP_NAMES = [
    (re.compile(r"\b(tmp|buf|arg|op|in_ptr|out_ptr|primals_|tangents_)\w*\d\w*"), "NAME"),
    (re.compile(r"\{aka .*?\}|<.*>"), ""),
    (re.compile(r"[‘'`].*?[’'`]"), "NAME"),  # noqa: RUF001 - GCC quotes so
    (re.compile(r"\btorch\.(?=b?float|u?int|bool)"), ""),
]


class InductorErrorRules(ErrorRules):
    def read_error(self, error: Raised) -> Diagnosis:
        text = WRAPPING.sub("", error.message).strip()
        places = [f"{m[1]}:{line}" for path, line in error.frames if (m := PLACE.match(path))]
        location = "".join(places[-1:])
        if text.startswith("CppCompileError"):
            location = ""  # it is always where the C++ compiler is called
        elif target := re.search(r"^  target: (.*)", text, re.MULTILINE):
            first, _, rest = text.partition("\n")
            text = f"{first} (lowering {target[1]})\n{rest}"
        # Whatever else eager mode runs, it has to compile or leave to eager mode.
        is_refusal = not REFUSING_TYPES.isdisjoint(error.types) or NO_CHOICE in text[:200]
        return Diagnosis(message=text, is_refusal=is_refusal, location=location)

    def mask_names(self, line: str) -> str:
        for pattern, replacement in MADE_UP_NAMES:
            line = pattern.sub(replacement, line)
        return line
