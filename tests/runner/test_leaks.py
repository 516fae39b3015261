import os
import subprocess
import sys
from pathlib import Path

import pytest

from graphcov.experiments.campaign.trial import run_trial
from graphcov.experiments.configuration.composing import compose_config
from graphcov.findings.reproducer import UNDER_SANITIZER, failing_alone
from graphcov.findings.signature import symptom_of
from graphcov.graph.case_file import read_case
from graphcov.graph.errors import InputError
from graphcov.runner.cases import Runner
from graphcov.runner.fork_server import Sandbox
from graphcov.runner.leaks import LINKER_SCRIPT, OPTIONS, LeakCheck

CONTROL = read_case(Path(__file__).parents[1] / "cases" / "dense_relu.json")
# Real tensors of TVM's, with one reference more than is ever released.
LOSE_TENSORS = """
def main():
    for _ in range(COUNT):
        tensor = tvm.runtime.empty([100], "float32")
        ctypes.CDLL(None).TVMFFIObjectIncRef(ctypes.c_void_p(tensor.__chandle__()))
"""


def open_sanitized(relax_runner, suppressions=None):
    try:
        leaks = LeakCheck.find(suppressions=suppressions)
    except InputError as error:
        pytest.skip(str(error))
    runner = Runner(relax_runner.compiler, Sandbox(leaks=leaks, memory_mb=300))
    runner.pool.start()
    return runner


def leaking(runner, count):
    return runner.script(CONTROL) + LOSE_TENSORS.replace("COUNT", str(count))


def test_leaks_on_the_stock_wheel(relax_runner):
    with open_sanitized(relax_runner) as runner:
        clean = runner.run(CONTROL)
        assert clean.verdict == "ok", clean.log
        assert "leaks" in clean.seconds
        few, many = (runner.pool.run(leaking(runner, count)) for count in (10, 30))
        assert (few.verdict, many.verdict) == ("leak", "leak")
        assert few.location.startswith("libtvm")
        assert symptom_of(few) == symptom_of(many)
        unchecked = runner.pool.run(leaking(runner, 10), check_leaks=False)
        assert (unchecked.verdict, "leaks" in unchecked.seconds) == ("ok", False)
        greedy = "def main():\n    kept = [b'x' * 2**24 + bytes(n) for n in range(99)]"
        assert runner.pool.run(greedy).verdict == "oom"


def test_a_reproducer_fails_only_while_there_is_a_leak(relax_runner, tmp_path):
    with open_sanitized(relax_runner) as runner:
        clean = failing_alone(runner.write(CONTROL), "leak", runner.sandbox).source
    leaky = clean.replace("if __name__", LOSE_TENSORS.replace("COUNT", "10") + "if __name__")
    for source, status in ((clean, 0), (leaky, 1)):
        (tmp_path / "repro.py").write_text(source)
        result = subprocess.run(
            [sys.executable, tmp_path / "repro.py"], capture_output=True, text=True
        )
        assert (result.returncode, "libtvm" in result.stderr) == (status, bool(status)), (
            result.stderr
        )


def test_the_leak_job_checks_every_nth_case(relax_runner, tmp_path):
    open_sanitized(relax_runner).pool.close()
    small = ["cases=3", "leaks.every=2", "generator.vertices=1", "ops=[abs]", "protocol=stock"]
    state = run_trial(compose_config(["experiment=leaks", *small, f"out={tmp_path / 'run'}"]))
    assert (state["verdicts"], state["leaks"]["checks"]) == ({"ok": 3}, 2)
    assert 0 < state["leaks"]["share"] < 1


def test_a_suppression_hides_its_leak(relax_runner, tmp_path):
    path = tmp_path / "my rules.supp"
    path.write_text("# ours\n\nleak:libtvm\n", encoding="utf-8-sig", newline="\r\n")
    with open_sanitized(relax_runner, str(path)) as runner:
        outcome = runner.pool.run(leaking(runner, 10))
        assert outcome.verdict == "ok", outcome.log


@pytest.mark.parametrize(
    "text",
    [
        "INPUT ( {path} )\n",  # Fedora's
        "/* GNU ld script */\nOUTPUT_FORMAT(elf64-x86-64)\nGROUP ( {path} AS_NEEDED ( libm.so ) )",
        "INPUT({name})",
    ],
)
def test_a_linker_script_leads_to_the_library(tmp_path, monkeypatch, text):
    try:
        real = LeakCheck.find()
    except InputError as error:
        pytest.skip(str(error))
    script, compiler = tmp_path / "liblsan.so", tmp_path / "gcc"
    script.write_text(text.format(path=real.library, name=real.library.name))
    (tmp_path / real.library.name).symlink_to(real.library)
    compiler.write_text(f"#!/bin/sh\necho '{script}'\n")
    compiler.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert LeakCheck.find() == LeakCheck.find(str(script)) == real

    setup = UNDER_SANITIZER.format(suppressions="", options=OPTIONS, linker_script=LINKER_SCRIPT)
    (tmp_path / "repro.py").write_text(setup + "SANITIZER.__lsan_do_recoverable_leak_check\n")
    subprocess.run([sys.executable, tmp_path / "repro.py"], check=True)


def test_bad_leak_settings_name_the_cause(tmp_path):
    (tmp_path / "rules").write_text("\nlibtvm\n")
    with pytest.raises(InputError, match="line 2: write leak:PATTERN"):
        LeakCheck.find(__file__, str(tmp_path / "rules"))
    with pytest.raises(InputError, match=r"leaks\.library"):
        LeakCheck.find(str(tmp_path / "missing.so"))
    with pytest.raises(InputError, match="no shared library in"):
        LeakCheck.find(__file__)
