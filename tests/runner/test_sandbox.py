"""Real children that misbehave, on a real fork server."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from graphcov.compilers.tvm import Tvm
from graphcov.runner.fork_server import Sandbox
from graphcov.runner.servers import ServerPool

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and /proc")


def script(body):
    return f"import ctypes, os, signal, socket, subprocess, sys, time\ndef main():\n    {body}"


def open_pool(**limits):
    sandbox = Sandbox(memory_mb=200, scratch_mb=4, **limits)
    return ServerPool(Tvm().interpreter, ["tvm"], sandbox, Tvm.errors)


@pytest.fixture(scope="module", params=[True, False], ids=["namespaces", "bare"])
def pool(request):
    with open_pool(namespaces=request.param) as pool:
        yield pool


@pytest.fixture(scope="module")
def isolated():
    with open_pool() as pool:
        if gaps := pool.start():
            pytest.skip(f"this system forbids namespaces: {gaps}")
        yield pool


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (marker.encode() in path.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize(
    ("body", "verdict", "message"),
    [
        ("ctypes.string_at(0)", "crash", "signal 11"),
        ("os.abort()", "crash", "signal 6"),
        ("os._exit(0)", "crash", "exited early with status 0"),
        ("sys.exit(0)", "error", "SystemExit"),
        ("raise ValueError('no good')", "error", "ValueError: no good"),
        ("raise NotImplementedError", "unsupported", "NotImplementedError"),
        ("raise RuntimeError('NHWC is not supported yet')", "error", "NHWC"),
        ("[os.write(1, b'x' * 2**20) for _ in range(50)]", "ok", ""),
        ("open('big', 'wb').write(bytes(2**23))", "error", "OSError"),
        pytest.param(
            "[bytearray(2**24) for _ in range(99)]", "oom", "MemoryError", marks=linux_only
        ),
    ],
)
def test_a_fault_is_a_verdict_and_the_next_case_runs(pool, body, verdict, message):
    outcome = pool.run(script(body))
    assert outcome.verdict == verdict
    assert message in outcome.message
    assert pool.run(script("assert not os.listdir('.')")).verdict == "ok"


def test_a_hang_is_a_timeout_even_if_it_ignores_signals():
    with open_pool(timeout=1) as pool:
        hang = "signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
        outcome = pool.run(script(hang))
    assert outcome.verdict == "timeout"
    assert sum(outcome.seconds.values()) >= 1  # or a run of hangs would not be seen to stall


def test_pytorch_is_kept_out_of_a_server_without_upsetting_scipy():
    pytest.importorskip("scipy")
    modules = ["tvm", "scipy.stats"]
    with ServerPool(Tvm().interpreter, modules, Sandbox(), Tvm.errors) as pool:
        assert pool.run(script("assert 'torch' not in sys.modules")).verdict == "ok"


def test_a_long_message_keeps_both_of_its_ends(pool):
    outcome = pool.run(script("raise ValueError('the cause' + '\\nIR' * 20_000 + ' the reason')"))
    assert outcome.headline == "ValueError: the cause" and outcome.message.endswith("the reason")


def test_each_case_is_a_fresh_child_with_its_own_group(pool):
    body = "assert os.getpgrp() == os.getpid() and not hasattr(sys, 'mark'); sys.mark = 1"
    assert [pool.run(script(body)).verdict for _ in range(2)] == ["ok", "ok"]


@linux_only
def test_no_descendant_outlives_its_case(pool):
    marker, escapes = uuid.uuid4().hex, not pool.start()
    command = [sys.executable, "-c", "import time; time.sleep(600)", marker]
    assert (
        pool.run(script(f"subprocess.Popen({command}, start_new_session={escapes})")).verdict
        == "ok"
    )
    assert not processes_with(marker)


def test_a_killed_server_is_replaced(pool):
    pool.start()
    os.killpg(pool._servers[0].process_id, signal.SIGKILL)
    assert pool.run(script("pass")).verdict == "ok"


def test_a_case_cannot_write_outside_its_scratch_folder(isolated, tmp_path):
    assert isolated.run(script("open('inside', 'w')")).verdict == "ok"
    assert "Read-only" in isolated.run(script(f"open({str(tmp_path / 'outside')!r}, 'w')")).message
    assert not list(tmp_path.iterdir())


def test_a_user_who_is_not_root_gets_the_same_isolation(tmp_path):
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"]
    if not shutil.which("unshare") or subprocess.run([*as_user, *as_user, "true"]).returncode:
        pytest.skip("this system forbids user namespaces")
    tests = [sys.executable, "-m", "pytest", __file__, "-k", "test_a_case_cannot"]
    options = [f"--basetemp={tmp_path / 'inner'}", "-p", "no:cacheprovider"]
    result = subprocess.run([*as_user, *tests, *options], capture_output=True, text=True)
    assert " 2 passed" in result.stdout, result.stdout


def test_a_case_cannot_reach_a_listener_on_loopback(isolated):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = script(f"socket.create_connection({listener.getsockname()}, 5)")
        assert "unreachable" in isolated.run(connect).message
        with open_pool(namespaces=False) as bare:
            assert set(bare.start()) == {"network", "files"}
            assert bare.run(connect).verdict == "ok"
