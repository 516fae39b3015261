"""Reads the convolution calls from a cuDNN API log of version 7 to 9, however long it is."""

import functools
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...graph.errors import InputError
from ...graph.tensors import Shape

__all__ = []  # internal

FORWARD = "cudnnConvolutionForward"
BACKWARD_DATA = "cudnnConvolutionBackwardData"
BACKWARD_FILTER = "cudnnConvolutionBackwardFilter"
# These may hold convolutions too, so a log that seems to lack some says why.
NOT_READ = {
    "cudnnBackendExecute": "the graph API is not read "
    "(PyTorch avoids it with TORCH_CUDNN_V8_API_DISABLED=1)",
    "cudnnConvolutionBiasActivationForward": "fused convolutions are not read",
}
HOW_TO_LOG = (
    "record one with CUDNN_LOGDEST_DBG=FILE and CUDNN_LOGLEVEL_DBG=3 "
    "(before cuDNN 9, CUDNN_LOGINFO_DBG=1)"
)

CHUNK_BYTES = 2**20
LONGEST_LINE = 2**12
MOST_FIELDS = 200
# cuDNN writes ASCII. Dropping all else disposes of byte-order marks, UTF-16 and stray bytes.
NOT_TEXT = bytes(set(range(256)) - {*range(32, 127), *b"\t\n\r\x1b\xa0"})
PLAIN_SPACES = bytes.maketrans(b"\xa0", b" ")  # a log copied from a web page has no-break spaces
COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# Patterns are searched for, since a logger or the program's own output may precede them.
HEADER = re.compile(r"(?:([IWEF])!\s+)?[Cc]uDNN\s+\(v(\d+)[^)]*\)\s+function\s+(\w+)\(\)\s+called")
HEADER_START = re.compile(r"\s*[IWEF]!")
FOOTER = re.compile(r"Process[=:]\s*\d+[;,]\s*Thread")
FIELD = re.compile(r"\b(\w+):\s+type=(\w+)(?::|;\s+val=([^;]*);)")
SYMBOL = re.compile(r"CUDNN_(?:DATA_|TENSOR_(?=N)|CONVOLUTION_\w+?_(?=ALGO_))?(\w+)\s+\(\d+\)")
SIZES = re.compile(r"\[\s*\d{1,18}(\s*,\s*\d{1,18})*\s*\]")

Fields = Mapping[str, str]


class NotALogError(InputError):
    """The file can be read, but holds nothing that cuDNN wrote."""


@dataclass(frozen=True)
class Tensor:
    """`shape` is channels-first whatever the `layout`: NCHW, NHWC, NCHW_VECT_C or the strides."""

    dtype: str
    shape: Shape
    layout: str

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)} {self.layout}"


@dataclass(frozen=True, kw_only=True)
class Convolution:
    """A call's signature. Backward, `x`, `w` and `y` stand for their gradients too."""

    function: str
    x: Tensor
    w: Tensor
    y: Tensor
    padding: Shape
    strides: Shape
    dilation: Shape
    groups: int
    mode: str
    compute_type: str

    def __str__(self) -> str:
        return (
            f"{self.function}(x={self.x}, w={self.w}, y={self.y}, padding={list(self.padding)}, "
            f"strides={list(self.strides)}, dilation={list(self.dilation)}, groups={self.groups}, "
            f"{self.mode} in {self.compute_type})"
        )


@dataclass(frozen=True)
class Log:
    """`calls` counts each algorithm of each signature, in the order of first appearance."""

    calls: Mapping[Convolution, Counter[str]]
    versions: Sequence[str]
    warnings: Sequence[str]


@dataclass
class _Block:
    line: int
    function: str = ""  # empty if the header is lost, or reports an error rather than a call
    version: str = ""
    fields: list[tuple[str, ...]] = field(default_factory=list)  # name, type, value
    is_cut_off: bool = False


def read_log(path: Path) -> Log:
    """Raises `InputError` unless the file is a cuDNN log. Damaged calls become warnings."""
    calls: dict[Convolution, Counter[str]] = {}
    functions: Counter[str] = Counter()
    versions, warnings, damaged, first_damage = set(), [], 0, ""
    for block in _blocks(path):
        versions.add(block.version)
        functions[block.function] += 1
        if block.is_cut_off:
            warnings.append(f"{path} is cut off in its last block, from line {block.line}")
        try:
            if not block.version:
                raise ValueError("its first line is missing")
            if block.function in (FORWARD, BACKWARD_DATA, BACKWARD_FILTER) and block.fields:
                call, algorithm = _parse(block.function, tuple(block.fields))
                calls.setdefault(call, Counter())[algorithm] += 1
        except ValueError as error:
            first_damage = first_damage or f"line {block.line}: {error}"
            damaged += not block.is_cut_off
    if not any(versions):
        raise NotALogError(f"{path} is no cuDNN API log; {HOW_TO_LOG}")
    if damaged:
        warnings.append(f"{path}: left out {damaged} damaged block(s), the first at {first_damage}")
    for function, reason in NOT_READ.items():
        if count := functions[function]:
            warnings.append(f"{path}: left out {count} call(s) of {function}, since {reason}")
    return Log(calls, sorted(versions - {""}), warnings)


def _lines(path: Path) -> Iterator[str]:
    """In bounded memory, even if the file has no line breaks."""
    rest = ""
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            while chunk := file.read1(CHUNK_BYTES):
                text = COLOUR.sub("", rest + chunk.translate(PLAIN_SPACES, NOT_TEXT).decode())
                *lines, rest = text.splitlines(keepends=True) or [""]
                rest = rest[-LONGEST_LINE:]
                yield from lines
    except EOFError:  # compressed and cut off, which the last block will show
        pass
    except (OSError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from None
    yield rest


def _blocks(path: Path) -> Iterator[_Block]:
    block, number, line = None, 0, ""
    for number, line in enumerate(_lines(path), start=1):
        if "type=" in line:
            if block and len(block.fields) < MOST_FIELDS and (match := FIELD.search(line)):
                block.fields.append(match.groups(""))
        elif "uDNN" in line and (match := HEADER.search(line)):
            if block:
                yield block
            severity, version, function = match.groups("I")
            block = _Block(number, function if severity == "I" else "", version)
        elif "Process" in line and FOOTER.search(line):
            yield block or _Block(number)
            block = None
    if block:
        yield replace(block, is_cut_off=True)
    elif HEADER_START.match(line):
        yield _Block(number, is_cut_off=True)


@functools.lru_cache(maxsize=2**12)
def _parse(function: str, entries: tuple[tuple[str, ...], ...]) -> tuple[Convolution, str]:
    """Descriptors are told apart by type and order, since their names and indentation vary."""
    descriptors: dict[str, list[dict[str, str]]] = {}
    fields: dict[str, str] = {}
    algorithm = {}
    for name, type_, value in entries:
        if type_.endswith("Descriptor_t"):
            descriptors.setdefault(type_, []).append(fields := {})
        elif name == "algo":
            algorithm[name] = value
        elif fields.setdefault(name, value) != value:
            raise ValueError(f"{name} appears twice")
    try:
        first, second = descriptors["cudnnTensorDescriptor_t"]
        (kernel,) = descriptors["cudnnFilterDescriptor_t"]
        (window,) = descriptors["cudnnConvolutionDescriptor_t"]
    except (KeyError, ValueError):
        raise ValueError("a descriptor is missing") from None
    x, y = (second, first) if function == BACKWARD_DATA else (first, second)
    call = Convolution(
        function=function,
        x=_tensor(x),
        w=Tensor(_symbol(kernel, "dataType"), _sizes(kernel, "dimA"), _symbol(kernel, "format")),
        y=_tensor(y),
        padding=_sizes(window, "padA"),
        strides=_sizes(window, "strideA"),
        dilation=_sizes(window, "dilationA"),
        groups=int(_field(window, "groupCount", re.compile(r"\d{1,18}"))[0]),
        mode=_symbol(window, "mode"),
        compute_type=_symbol(window, "dataType"),
    )
    # cuDNN's search chooses the two together: the math type decides whether tensor cores are used.
    name = re.sub(r"^ALGO_(?=\D)", "", _symbol(algorithm, "algo"))
    math = _symbol(window, "mathType")
    return call, name if math == "DEFAULT_MATH" else f"{name} with {math}"


def _tensor(fields: Fields) -> Tensor:
    shape, strides = _sizes(fields, "dimA"), _sizes(fields, "strideA")
    if len(shape) != len(strides) or len(shape) < 3:
        raise ValueError("dimA and strideA do not fit")
    orders = {"NCHW": range(len(shape)), "NHWC": (0, *range(2, len(shape)), 1)}
    packed = (name for name, order in orders.items() if _is_packed(shape, strides, order))
    return Tensor(_symbol(fields, "dataType"), shape, next(packed, f"strides {list(strides)}"))


def _is_packed(shape: Shape, strides: Shape, order: Sequence[int]) -> bool:
    step = 1
    for axis in reversed(order):
        if shape[axis] != 1 and strides[axis] != step:  # frameworks differ on the unused stride
            return False
        step *= shape[axis]
    return True


def _field(fields: Fields, name: str, form: re.Pattern[str]) -> re.Match[str]:
    if not (match := form.fullmatch(fields.get(name, "").strip())):
        raise ValueError(f"{name} is {'unreadable' if name in fields else 'missing'}")
    return match


def _symbol(fields: Fields, name: str) -> str:
    return _field(fields, name, SYMBOL)[1]


def _sizes(fields: Fields, name: str) -> Shape:
    return tuple(map(int, _field(fields, name, SIZES)[0][1:-1].split(",")))
