"""Reads ONNX Runtime's errors."""

import posixpath
import re

from ..errors import Diagnosis, ErrorRules, Raised

__all__ = []  # internal

# It lacks the operator, the opset, or a kernel for the dtype.
LACKING = re.compile(
    r"NOT_IMPLEMENTED|is not a registered function/op|No Op registered for"
    r"|Unsupported model IR version|only \*guarantees\* support for"
)
# A kernel says what it cannot do.
STATED_LIMIT = re.compile(
    r"\b(not|only|n't) (yet |currently |be )?(support|implement)"
    r"|\bsupports? only\b|\bunsupported\b|Only N can be zero",
    re.IGNORECASE,
)
BANNER = re.compile(r"\[ONNXRuntimeError\] : \d+ : |Load model from .*? failed: ?")
PLACE = re.compile(r"(?:/onnxruntime_src/)?([\w./+-]+\.(?:cc|h|cpp)):(\d+) ")
# What follows a place: a function's name, or its whole signature.
FUNCTION = re.compile(r"[^()\n]*\((?:[^()]|\([^()]*\))*\)(?: const)?(?: \[with [^\]]*\])? |\w+ ")
MADE_UP_NAMES = [
    (re.compile(r"Name:'.*?' Status Message: |\bnode with name '.*?'"), ""),
    (re.compile(r"'.*?'|\".*?\"|(?<=[Nn]ode )\(.*?\)|(?<=arg )\(.*?\)"), "NAME"),
    (re.compile(r"\{[-\d, ]*\}"), "[N]"),
    (re.compile(r"tensor\(\w+\)"), "DTYPE"),
]


class RuntimeErrorRules(ErrorRules):
    broad_passes = ("QDQSelectorActionTransformer", "TransposeOptimizer", "ConstantFolding")

    def read_error(self, error: Raised) -> Diagnosis:
        text, location = BANNER.sub("", error.message).strip(), ""
        while place := PLACE.search(text):
            location = f"{posixpath.normpath(place[1])}:{place[2]}"
            function = FUNCTION.match(text, place.end())
            text = text[: place.start()] + text[(function or place).end() :]
        is_stated = LACKING.search(error.message) or STATED_LIMIT.search(text)
        # What it runs as it is, it may not refuse after rewriting it.
        is_refusal = bool(is_stated) and "OnlyWhenOptimised" not in error.types
        return Diagnosis(message=" ".join(text.split()), is_refusal=is_refusal, location=location)

    def mask_names(self, line: str) -> str:
        for pattern, replacement in MADE_UP_NAMES:
            line = pattern.sub(replacement, line)
        return line
