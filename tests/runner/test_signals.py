"""A scheduler signals every process of a job. None of that is the compiler's doing."""

import contextlib
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphcov.compilers.tvm import Tvm
from graphcov.runner.fork_server import Sandbox
from graphcov.runner.servers import ServerPool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")

WAITING = "import os, time\ndef main():\n    while not os.path.exists({!r}): time.sleep(0.01)"


@pytest.fixture(scope="module", params=[True, False], ids=["namespaces", "bare"])
def pool(request):
    sandbox = Sandbox(namespaces=request.param, timeout=2)
    with ServerPool(Tvm().interpreter, [], sandbox, Tvm.errors) as pool:
        yield pool


def send(number, processes):
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)


def run_disturbed(graphcov, pool, disturb):
    """`disturb` gets the server's processes and the case's, which is the last."""
    pool.start()
    server = pool._servers[0].process_id
    idle, flag = len(graphcov.descendants(server)), graphcov.folder / "disturbed"
    with ThreadPoolExecutor(1) as threads:
        outcome = threads.submit(pool.run, WAITING.format(str(flag)))
        while len(below := graphcov.descendants(server)) == idle:
            assert not outcome.done()
            time.sleep(0.005)
        disturb([server, *below])
        flag.touch()
        return outcome.result()


@pytest.mark.parametrize(
    ("name", "part"),
    [
        *((name, slice(None, None, -1)) for name in ("SIGTERM", "SIGUSR2", "SIGKILL")),
        *((name, slice(-1, None)) for name in ("SIGTERM", "SIGQUIT", "SIGKILL")),
    ],
)
def test_a_case_that_was_sent_a_signal_runs_again(graphcov, pool, name, part):
    number = signal.Signals[name]
    assert run_disturbed(graphcov, pool, lambda job: send(number, job[part])).verdict == "ok"


def test_a_suspension_is_no_timeout(graphcov, pool):
    def suspend(job):
        send(signal.SIGSTOP, job)
        time.sleep(pool.sandbox.timeout)
        send(signal.SIGCONT, job)

    assert run_disturbed(graphcov, pool, suspend).verdict == "ok"


@pytest.mark.parametrize(
    ("name", "verdict"), [("SIGTERM", "crash"), ("SIGKILL", "oom"), ("SIGXCPU", "timeout")]
)
def test_a_case_that_always_ends_so_is_the_cause(pool, name, verdict):
    source = f"import os, signal\ndef main(): os.kill(os.getpid(), signal.{name})"
    assert pool.run(source).verdict == verdict


def test_a_warning_to_the_whole_job_ends_a_run_in_order(graphcov):
    own = ("generator=custom", "generator._target_=mine.Chains")
    process = graphcov.start("run", *own, "coverage=none", "workers=1", "out=run")
    graphcov.wait_for_cases(process, "run", 1)
    for each in graphcov.descendants(process.pid)[::-1]:
        send(signal.SIGUSR1, [each])
    time.sleep(0.2)  # long enough to record a crash
    send(signal.SIGUSR1, [process.pid])
    send(signal.SIGTERM, [process.pid])
    output, errors = process.communicate()
    assert (process.returncode, "graphcov resume run" in output) == (130, True), errors
    state = graphcov.state("run")
    assert (state["status"], set(state["verdicts"])) == ("interrupted", {"ok"})
