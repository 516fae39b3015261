"""Reads TVM's errors and crashes."""

import posixpath
import re
from dataclasses import replace

from ..errors import Diagnosis, ErrorRules, Raised
from ..faults import Failure, Fault
from .faults import name_fault

__all__ = []  # internal

NOT_IMPLEMENTED_TYPES = {"NotImplementedError", "OpNotImplemented", "OpAttributeUnImplemented"}
# A refusal is deliberate if an operator's own type rule or implementation states its limit.
# Whatever passes those and fails in shared code, such as code generation, is a bug to TVM's
# maintainers: see apache/tvm#19550, #19695 and #20039.
OPERATOR_OWN_CODE = re.compile(
    r"src/(relax|relay)/(qnn/)?op/|src/relax/ir/block_builder"  # 0.25 reports type errors there
    r"|(include/)?tvm/(topi|relay/(qnn/)?(op/)?strategy)/(?!utils)"
)
STATED_LIMIT = re.compile(
    r"\b(not|only|n't) (yet |currently )?(support|implement)|\bsupports? only\b|\bunsupported\b"
    r"|to have float dtype|must be float",
    re.IGNORECASE,
)
# WGSL has no such types, and Metal has no float64. Their code generators say so.
LACKING_TYPE = re.compile(
    r"CodeGenWebGPU: (do not support [iu]64|only support f16 or f32)"
    r"|Cannot convert type float64(x\d+)? to Metal type"
)
# Only a library such as CUTLASS has this variant, and the legalisation says so.
LACKING_VARIANT = "Legalization for sliding-window attention is not supported"
# An importer also says so when it needs to know a value or a shape at import time.
IMPORTER = "tvm/relax/frontend/"
NEEDS_CONSTANT = re.compile(
    r"must be (a )?constant|only constant|statically (known|typed)|Only .* (are|is) supported"
    r"|cannot handle ShapeExpr|must be 1 for Relax|Cannot determine shape and dtype for input",
    re.IGNORECASE,
)
# How TVM 0.19 and older name a place in C++, inside the message.
OLD_LOCATION = re.compile(r'File "([^"]+\.(?:cc|h))", line (\d+)|\] (\S+\.(?:cc|h)):(\d+): ')
# Early ones, such as 0.9, also quote the frames of Python that their C++ has called.
QUOTED_FRAME = re.compile(r'^  File "([^"]+)", line \d+', re.MULTILINE)
OPERATOR_RECORD = re.compile(r'ir\.Op\(.*?name="([\w.]+)".*?support_level=\d+\)')
OPERATOR_CODE = re.compile("/(legalize_ops|topi)/")
SOURCE_ROOT = re.compile(r".*/((?:src|include)/.*\.(?:cc|h))$|.*/(tvm/.*\.py)$")
MADE_UP_NAMES = [
    (re.compile(r"\b(R|T|relay)\.[\w.]+\(.*"), "EXPRESSION"),
    # Each function that a source language lacks fails in the same way.
    (re.compile(r"(use of undeclared identifier|implicit declaration of function) .*"), "no NAME"),
    (re.compile(r"(?<=Unresolved call )tirx\.(?!tvm_).*"), "NAME"),
    (re.compile(r"\b(tvmgen_|fused_|T_)\w+|(?<![\w.])(lv|gv)\b"), "NAME"),
]


class TvmErrorRules(ErrorRules):
    last_words = (*ErrorRules.last_words, r"LLVM ERROR:.*")

    def read_error(self, error: Raised) -> Diagnosis:
        text, places = _plain_message(error.message), _places(error)
        location = places[-1] if places else ""
        is_importer = location.startswith(IMPORTER)
        is_refusal = bool(
            NOT_IMPLEMENTED_TYPES.intersection(error.types)
            or (
                (is_importer or OPERATOR_OWN_CODE.match(_raised_in(error) or location))
                and STATED_LIMIT.search(text[:500])
            )
            or LACKING_TYPE.search(text[:500])
            or LACKING_VARIANT in text[:500]
            or (is_importer and NEEDS_CONSTANT.search(text[:500]))
        )
        diagnosis = Diagnosis(message=text, is_refusal=is_refusal, location=location)
        if converters := [place for place in places if place.startswith(IMPORTER)]:
            # A check in shared code fails alike for every converter that misuses it.
            location = " from ".join(dict.fromkeys([location, converters[-1]]))
            return replace(diagnosis, location=location)
        if not any("/legalize_ops/" in place for place in places):
            return diagnosis
        # Other passes legalise too, and a general check such as "Divide by zero" has many causes.
        rule = next(place for place in places[::-1] if OPERATOR_CODE.search(place))
        location = " from ".join(dict.fromkeys([places[-1], rule]))
        return replace(diagnosis, compiler_pass="LegalizeOps", location=location)

    def read_crash(self, output: str) -> Diagnosis:
        # Newer TVMs print a stack, which names the functions that the library exports.
        function = re.search(r'^  File ".*", line \d+, in .*?(tvm::[\w:]+)', output, re.MULTILINE)
        return replace(super().read_crash(output), location=function[1] if function else "")

    def mask_names(self, line: str) -> str:
        for pattern, replacement in MADE_UP_NAMES:
            line = pattern.sub(replacement, line)
        return line

    def name_fault(self, failure: Failure) -> Fault:
        return name_fault(failure, self.mask_names)


def _plain_message(message: str) -> str:
    """Without the C++ stack and banner of older TVMs, or the operator records of newer ones."""
    if "Traceback (most recent call last)" in message:
        starts = list(re.finditer(r"^\w*(Error|Exception)\b", message, re.MULTILINE))
        message = message[starts[-1].start() :] if starts else message
    message = re.sub(
        r"\s*-{20,}\nAn error occurred during.*?-{20,}\s*", " ", message, flags=re.DOTALL
    )
    if "NVRTC compilation failed" in message:  # on a real device, where TVM calls it itself
        found = re.search(r"(?:\(\d+\): |ptxas )[\w ]*?error *: (.*)", message)
        message = f"NVRTC: {found[1]}\n{message}" if found else message
    message = OPERATOR_RECORD.sub(r"\1", message)
    # The first line serves as a headline, so it must not stop short of its subject.
    message = re.sub(
        r"(?<=intrinsic now:)\n|Run the appropriate.*\nOffending call:\n", " ", message
    )
    return message.partition("\nStack trace:")[0].strip()


def _raised_in(error: Raised) -> str:
    """The file of the innermost frame that the message quotes, if that is TVM's Python."""
    file = _source_file("".join(QUOTED_FRAME.findall(error.message)[-1:]))
    return file if file.endswith(".py") else ""


def _places(error: Raised) -> list[str]:
    """Those of the traceback that lie in TVM's source tree, the innermost last."""
    quoted = [(m[1] or m[3], m[2] or m[4]) for m in OLD_LOCATION.finditer(error.message)]
    frames = [*error.frames, *quoted]
    return [f"{file}:{line}" for path, line in frames if (file := _source_file(path))]


def _source_file(path: str) -> str:
    """Relative to TVM's source tree. Empty outside it, and for the FFI."""
    match = SOURCE_ROOT.match(f"/{path}")
    return posixpath.normpath(match[1] or match[2]) if match and "ffi/" not in path else ""
