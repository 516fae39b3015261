"""A case's script, with what it needs to fail outside the sandbox as it did inside."""

from dataclasses import replace

from ..frontends.writing.script import Script
from ..graph.model import Case
from ..runner.cases import Runner
from ..runner.fork_server import MEBIBYTE, Sandbox
from ..runner.leaks import LINKER_SCRIPT, OPTIONS
from ..runner.outcome import Outcome
from .short_scripts import verified_source

# It comes before the imports, since what the compiler loses while it loads is no case's leak.
UNDER_SANITIZER = """\
import ctypes
import gc
import os
import re
import subprocess
import sys
import tempfile

SANITIZER = ctypes.CDLL(None)
if "LEAK_CHECK_BEGUN" not in os.environ:
    library = subprocess.getoutput("gcc -print-file-name=liblsan.so")
    if os.path.isfile(library):  # it may be a linker script that names the library
        with open(library, "rb") as file:
            script = re.search({linker_script!r}, file.read(4096))
        if script:
            beside = os.path.join(os.path.dirname(library), script[1].decode())
            library = beside if os.path.exists(beside) else script[1].decode()
    with tempfile.NamedTemporaryFile("w") as rules:
        print({suppressions!r}, file=rules, flush=True)
        os.environ.setdefault("LD_PRELOAD", library)
        os.environ["LSAN_OPTIONS"] = {options!r} + f':suppressions="{{rules.name}}"'
        os.environ.update(PYTHONMALLOC="malloc", LEAK_CHECK_BEGUN="1")
        sys.exit(subprocess.call([sys.executable, __file__]))
SANITIZER.__lsan_disable()

"""
LEAK_CHECK = """\
SANITIZER.__lsan_enable()
main()
gc.collect()
os._exit(SANITIZER.__lsan_do_recoverable_leak_check())
"""
TIME_LIMIT = """\
import faulthandler

faulthandler.dump_traceback_later({seconds!r}, exit=True)
main()
"""
MEMORY_LIMIT = """\
import resource

with open("/proc/self/status") as status:
    taken = next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmData"))
resource.setrlimit(resource.RLIMIT_DATA, (taken + {amount},) * 2)
main()
"""


def failing_alone(script: Script, verdict: str, sandbox: Sandbox) -> Script:
    if verdict == "timeout":
        return replace(script, launch=TIME_LIMIT.format(seconds=sandbox.timeout))
    if verdict == "oom":
        return replace(script, launch=MEMORY_LIMIT.format(amount=sandbox.memory_mb * MEBIBYTE))
    if verdict == "leak" and sandbox.leaks:
        setup = UNDER_SANITIZER.format(
            suppressions=sandbox.leaks.suppressions, options=OPTIONS, linker_script=LINKER_SCRIPT
        )
        return replace(script, setup=setup + script.setup, launch=LEAK_CHECK)
    return script


def short_reproducer(runner: Runner, case: Case, outcome: Outcome) -> str | None:
    """The source of a short script that was seen to fail as `outcome` says, if there is one."""
    return verified_source(runner, case, outcome) if outcome.failed else None
