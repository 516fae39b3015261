"""LeakSanitizer, preloaded into the fork server. A compiler needs no rebuild for it."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..graph.errors import InputError
from ..graph.text_files import read_text

BUILT_IN_SUPPRESSIONS = Path(__file__).with_name("leaks.supp")
LEAK = re.compile(r"^(Direct|Indirect) leak of (\d+) byte.*\n((?: +#\d+ .*\n)*)", re.MULTILINE)
# Fedora's liblsan.so is a linker script that names the library, and the loader cannot follow it.
LINKER_SCRIPT = rb'(?:INPUT|GROUP)\s*\([^)]*?([^\s(),"]*lsan[^\s(),"/]*\.so[.\d]*)'
# Signals are the runner's to judge, and a failed allocation is the compiler's to handle.
OPTIONS = (
    "leak_check_at_exit=0:print_suppressions=0:allocator_may_return_null=1:"
    "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:stack_trace_format='    #%n %f (%m+%o)'"
)
# Loses many blocks, since a stale pointer on the stack can hide a few.
DELIBERATE_LEAK = """\
import ctypes

def main():
    for _ in range(50):
        ctypes.CDLL(None).malloc(1000)
"""


@dataclass(frozen=True)
class LeakCheck:
    library: Path
    suppressions: str

    @classmethod
    def find(cls, library: str | None = None, suppressions: str | None = None) -> "LeakCheck":
        files = [
            BUILT_IN_SUPPRESSIONS,
            *([Path(suppressions).expanduser()] if suppressions else []),
        ]
        rules = "".join(map(_read_suppressions, files))
        path = Path(library or _ask_compiler("liblsan.so")).expanduser()
        if script := re.search(LINKER_SCRIPT, _read_start(path)):
            name = os.fsdecode(script[1])
            beside = path.parent / name
            path = beside if beside.exists() or "/" in name else Path(_ask_compiler(name))
        if not _read_start(path).startswith(b"\x7fELF"):
            found = f"no shared library in {path}" if path.is_file() else f"no {path}"
            raise InputError(
                f"sanitizer=lsan found {found}. Install GCC's LeakSanitizer (Debian: liblsan0 and "
                "gcc; Fedora: liblsan and gcc), or name the file with leaks.library=…"
            )
        return cls(path.resolve(), rules)

    def environment(self, folder: Path) -> dict[str, str]:
        (folder / "leaks.supp").write_text(self.suppressions, encoding="utf-8")
        # The loader splits its list at spaces, which the library's own path may hold.
        (folder / "liblsan.so").symlink_to(self.library)
        return {
            "LD_PRELOAD": str(folder / "liblsan.so"),
            "PYTHONMALLOC": "malloc",  # or pointers in Python's arenas go unseen
            "LSAN_OPTIONS": f'{OPTIONS}:suppressions="{folder / "leaks.supp"}"',
        }


def _read_start(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(4096)


def _ask_compiler(name: str) -> str:
    compiler = shutil.which("gcc") or shutil.which("cc")
    if not compiler:
        return name
    command = [compiler, f"-print-file-name={name}"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _read_suppressions(path: Path) -> str:
    rules = []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), start=1):
        if line and not line.startswith("#"):
            if not re.fullmatch(r"leak:.+", line):
                raise InputError(f"{path}, line {number}: write leak:PATTERN, not {line!r}")
            rules.append(f"{line}\n")
    return "".join(rules)


def describe_leak(report: str) -> tuple[str, str]:
    """A message, and the place that allocated the largest leak. A cycle has no direct one."""
    leaks = sorted(LEAK.findall(report), key=lambda leak: (leak[0], -int(leak[1])))
    frames = (
        re.findall(r"#\d+ (.*?) ?\((.*)\+(0x\w+)\)$", leaks[0][2], re.MULTILINE) if leaks else []
    )
    for function, module, offset in frames:
        if "lsan" not in module:
            named = function if function.strip("<>") not in ("", "null") else offset
            return f"{leaks[0][1]} bytes leaked", f"{Path(module).name}:{named}"
    return "memory leaked", ""
