"""Tells TVM's bugs apart by their errors, in terms that outlast a release.

A failed check names the bug if it lies in the faulty code. One in shared code fails alike for
every caller that misuses it, so there the caller names the bug.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from ..faults import Failure, Fault, Frame

__all__ = []  # internal

# Python that only hands a call on.
PLUMBING = re.compile(
    r"/tvm/(ir|te|runtime|script|tirx?|relax/op|(s_)?tir/(schedule|meta_schedule)|meta_schedule)/"
    r"|/tvm/relax/(block_builder|expr|utils|vm_build|pipeline|frontend/common)\.py"
    r"|/pipeline\.py|/topi/(broadcast|utils|generic_op_impl)\.py|/dlight/base/transform\.py"
    r"|/tvm/(_ffi/|relay/(build_module|op/op|backend/te_compiler)\.py|contrib/graph_executor)"
)
# Whoever reaches one of these, the fix is in one place. Each is a pattern and the fault's name.
ONE_FAULT = [
    (re.compile(pattern), name)
    for pattern, name in (
        (r"Cannot decide (max|min)_value", "a dtype has no largest or smallest value"),
        (r"Expected (boolean|integer) argument", "a logical operator refuses its dtype"),
        (r"bfloat16 not supported for (isnan|finite)", "a test for NaN refuses a brain float"),
        (r"cannot emit .* R\.(cum|sort|argsort|topk)", "a sort or a scan is not dispatched"),
        (r"cannot make uint from negative", "a negative constant is made unsigned"),
        (r"Invalid DLTensor file format", "a stored tensor cannot be loaded"),
        (r"unknown intrinsic", "LLVM gets an unknown intrinsic"),
        (r"no definition of \S*\"?shape_func", "shape_func is called but not defined"),
        (r"\(FValidate\) for relax\.call_tir", "call_tir disagrees with its kernel's type"),
        (r"PrimExpr .* has not been computed|slot->value_computed", "a size is never computed"),
        (r"Mismatched \S+\.device_type", "an argument is on the wrong device"),
        (r"Unsupported argument type", "MetaSchedule refuses a kernel's argument"),
    )
]
# A float divided by zero has a value, so the fault is the constant folder's. A coordinate has none.
FLOAT_DIVISION = re.compile(r"fb->value != 0.*Divide by zero")
COORDINATES = "/topi/image/"
# The bug is where the shape was lost, not in the operator that then needs it.
LACKS_SHAPE = re.compile(r"emit_te now only supports|to have known shape")
# The checks that an operand of the wrong type trips.
TYPE_CHECKS = re.compile(r"src/relax/(op/|analysis/(type|struct_info)_analysis|ir/block_builder)")
# These say nothing without the statement that raised them.
SLIPS = ("AttributeError", "TypeError")
# Schedules and operators have files of one name for several kinds of target.
VARIANTS = re.compile(r"/(gpu/|adreno/|cpu/)(?=\w+\.py$)")
# These check what any ONNX converter returns. A converter has a method for each opset.
CONVERTING_LOOP = ("_convert_operator", "_construct_nodes")
OPSET = re.compile(r"\._impl_v\d+$")
# These run after every pass, or inside any, so the one on record is chance.
PASSLESS = re.compile(r"codegen_\w+\.cc|sort\.cc|vm\.cc")
CHECK = re.compile(r"Check failed: (.*?)(?: is false:| \(\S+ vs\. \S+\) :)[\s:]*(.*)")
MOST_WORDS = 16  # the rest of a long message is about the case
NAMES = [
    (re.compile(r"parallel_for_dynamic error with "), ""),
    (re.compile(r"(?<=during conversion)\. Expected \d+ but Got \d+"), ""),
    (re.compile(r"(?<=[.!]) +[A-Z].*|,? ?\b(but|[Hh]owever)\b.*"), ""),
    (
        re.compile(r"(when calling: `[\w.]*).*|(mismatched)(?! types).*|(padding factor).*"),
        r"\1\2\3",
    ),
    (re.compile(r"In relax\.\w+(?=, the first input shape)"), "In an operator"),
    (re.compile(r"'\w+'(?= object)|(?<=, not )'\w+'|(?<=of type )'\w+'"), "TYPE"),
    (re.compile(r"(?<=Cannot treat type )`.*?`"), "TYPE"),
    (re.compile(r"(?<=ErrorContext)\((match_cast)?.*"), r" \1"),
    (
        re.compile(r"\b(Variable|variable:|[Vv]ar|Buffer|PrimFunc|ffi::Function) (?!is\b)\S+"),
        r"\1 NAME",
    ),
    (re.compile(r"\b(The (input )?buffer|the block|of variable) \S+"), r"\1 NAME"),
    (re.compile(r"(?<= is )'\w+'|\b\w+_fused\w*"), "NAME"),
    (re.compile(r"(?<=variables )\(.*?\)|(?<=Inconsistent buffers ).*|(?<=source layout).*"), ""),
    (re.compile(r"I\.GlobalVar\(.*?\)|\b(block|thread)Idx_[xyz]"), "NAME"),
    (re.compile(r"\bT\.(?=(b?float|u?int|bool)\w*\b(?!\())|(?<=float8)_\w+"), ""),
    (re.compile(r"boolx\d+"), "vector of booleans"),
    (re.compile(r"(?<=CodeGenVM)TIR"), ""),
]


def name_fault(failure: Failure, mask: Callable[[str], str]) -> Fault:
    """`mask` hides the names that TVM makes up."""
    headline = failure.headline
    frames = [each for each in failure.frames if "/tvm/" in each.path]
    if FLOAT_DIVISION.search(headline) and not any(COORDINATES in x.path for x in frames):
        return Fault(message="folding a constant refuses to divide a float by zero")
    for pattern, name in ONE_FAULT:
        if pattern.search(headline):
            return Fault(message=name)
    site, caller = failure.site.replace("codegen_vm_tir", "codegen_vm"), _caller(frames)
    is_parsing = headline.startswith("DiagnosticError")
    is_passless = is_parsing or PASSLESS.match(site) or failure.compiler_pass.startswith("_")
    fault = Fault(
        compiler_pass="" if is_passless else failure.compiler_pass,
        message=_template(_words(failure, frames), mask),
        is_vague=bool(LACKS_SHAPE.search(headline)) or "type changed" in headline,
        may_follow=bool(TYPE_CHECKS.match(failure.location)) or "type changed" in headline,
    )
    if caller and caller.place == site and headline.startswith(SLIPS):
        fault = replace(fault, message=f"{headline.partition(':')[0]} in {caller.code}")
    if headline.startswith("killed by"):
        # The stack names only exported functions, or a type in the signature of one.
        site = "" if site.startswith("tvm::ffi") else site
        return replace(fault, place=site, is_vague=not (site or fault.compiler_pass))
    is_handed_on = ".py" in site and bool(frames and PLUMBING.search(frames[-1].path))
    site = (site.partition(":")[0] if is_parsing else "") if is_handed_on else site
    origin = caller.place if caller and not fault.is_vague else ""
    if origin != site and origin.endswith(CONVERTING_LOOP):
        converter = re.search(r"^Error converting operator (\w+)", failure.log, re.MULTILINE)
        # Within a subgraph it does not say which.
        origin = f"onnx_frontend.py:{converter[1]}" if converter else ""
        fault = replace(fault, is_vague=not converter)
    if caller and origin and (variant := VARIANTS.search(caller.path)):
        origin, site = variant[1] + origin, "" if site == origin else site
    places = (OPSET.sub("", each) for each in (site, origin) if each)
    return replace(fault, place=" from ".join(dict.fromkeys(places)))


def _caller(frames: list[Frame]) -> Frame | None:
    """The innermost that does work of its own, within the pass that failed."""
    for frame in reversed(frames):
        if frame.path.endswith("/ir/transform.py"):
            break
        if not PLUMBING.search(frame.path):
            return frame
    return None


def _words(failure: Failure, frames: list[Frame]) -> str:
    """Releases rename the types of exceptions and the variables in a check, but seldom its text."""
    kind, _, text = failure.headline.partition(":")
    if reason := re.search(r"^Error message: (.*)", failure.log, re.MULTILINE):
        return reason[1]  # of a schedule, after the IR
    if check := CHECK.search(text):
        return check[2] or check[1]
    if not text.strip() and frames:
        return frames[-1].code.partition("  #")[0] or kind
    is_native = ".py" not in failure.site and kind.endswith("Error")
    return text.strip() if is_native else failure.headline


def _template(text: str, mask: Callable[[str], str]) -> str:
    for pattern, replacement in NAMES:
        text = pattern.sub(replacement, text)
    return " ".join(mask(text).split()[:MOST_WORDS]).rstrip(" .,:")
