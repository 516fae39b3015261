"""Containers and cluster nodes: a CPU quota, no home folder, no room, and no `flock`."""

import errno
import fcntl
import subprocess
import sys
from pathlib import Path

import pytest

from graphcov.coverage import locks
from graphcov.coverage.cache import cache_folder, cached_entry
from graphcov.experiments.campaign.attempts import CaseSource
from graphcov.experiments.configuration.processors import find_quotas
from graphcov.experiments.store.run_folder import check_unused, claimed
from graphcov.graph.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

CASE = Path(__file__).parents[1] / "cases" / "dense_relu.json"
SMALL = "generator=custom generator._target_=mine.Chains protocol=stock workers=1"
NAMELESS_USER = ["--map-user=54321", "--map-group=54321"]


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, {2}),
        ("0::/", {"cpu.max": "5000 10000"}, {1}),
        ("0::/", {"cpu.max": "max 100000"}, set()),
        ("0::/a:b/c", {"a:b/cpu.max": "250000 100000", "a:b/c/cpu.max": "max 100000"}, {3}),
        ("0::/a", {"b/cpu.max": "100000 100000"}, set()),
        ("4:cpu,cpuacct:/docker/12ab\n0::/", version_1("cpu,cpuacct", "400000"), {4}),
        ("5:cpuset:/other\n4:cpu:/job", version_1("cpu/job", "150000"), {2}),
        ("4:cpu:/", version_1("cpu", "-1"), set()),
        ("", {}, set()),
    ],
)
def test_quotas_are_read_from_both_versions_of_cgroups(tmp_path, groups, files, quotas):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**files, **({"proc/self/cgroup": groups} if groups else {})}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert set(find_quotas(tmp_path)) == quotas


def test_the_default_number_of_workers_keeps_to_the_quota(graphcov):
    code = (
        "from graphcov.conf.schema import Config;"
        "from graphcov.experiments.configuration.assembly import count_workers as count;"
        "print(count(Config()), count(Config(workers=3)))"
    )
    script = "echo 50000 100000 > disk/cpu.max; mount --bind disk /sys/fs/cgroup"
    result = graphcov.with_disk("4k", f"{script} && python -c '{code}'")
    assert result.stdout == "1 3\n", result.stderr


def the_error(result):
    assert (result.returncode, "Traceback" in result.stderr) == (2, False), result.stderr
    (error,) = (line for line in result.stderr.splitlines() if line.startswith("error: "))
    return error


def test_no_home_folder_gets_one_message_whose_fix_works(graphcov, relax_runner):
    homeless = "unset HOME XDG_CACHE_HOME GRAPHCOV_CACHE;"
    result = graphcov.unshared(NAMELESS_USER, f"{homeless} graphcov run {SMALL} out=run")
    assert "GRAPHCOV_CACHE" in the_error(result)
    assert result.stderr.count("\n") == 1
    assert not (graphcov.folder / "run").exists()
    replay = f"GRAPHCOV_CACHE='{cache_folder()}' graphcov replay '{CASE}'"
    result = graphcov.unshared(NAMELESS_USER, f"{homeless} {replay}")
    assert result.returncode == 0, result.stderr


def test_a_full_temporary_folder_is_no_verdict_and_the_run_resumes(graphcov):
    # The case's script fits, and the library that it links does not.
    linking = "llvm_level=0 sandbox.namespaces=false coverage=none cases=2"
    result = graphcov.with_disk("24k", f"TMPDIR=$PWD/disk graphcov run {SMALL} {linking} out=run")
    assert f"temporary folder {graphcov.folder / 'disk'}: No space" in the_error(result)
    assert graphcov.records("run") == []
    graphcov("resume", "run")
    assert graphcov.state("run")["verdicts"] == {"ok": 2}


def test_a_full_cache_is_not_blamed_on_the_c_compiler(graphcov):
    (graphcov.folder / "answer.c").write_text("int answer(void) { return 42; }")
    code = "import pathlib, graphcov.coverage.native as n; n.compile_library(pathlib.Path(input()))"
    result = graphcov.with_disk("4k", f"echo answer.c | GRAPHCOV_CACHE=disk python -c '{code}'")
    assert "No space left on device" in result.stderr.splitlines()[-1]
    assert "Set GRAPHCOV_CACHE" in result.stderr.splitlines()[-1]


def test_a_full_disk_under_any_command_gets_one_message(graphcov):
    result = graphcov.with_disk("4k", f"graphcov export '{CASE}' --to disk/scripts")
    assert "No space left" in the_error(result)


def test_a_full_disk_does_not_make_a_generators_case_invalid():
    class Writing:
        def next_case(self, random):
            Path("/dev/full").write_text("a model")

    with pytest.raises(OSError, match="No space left"):
        CaseSource(generator=Writing(), seed=0, time_limit=60).attempt(0)


HOLDER = """
import errno, fcntl, pathlib, socket, sys
def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock, socket.gethostname = flock, lambda: "another-host"
from graphcov.coverage import locks
locks.LEASE_SECONDS = 2.0
with locks.locked(pathlib.Path(sys.argv[1], ".lock"), wait=False):
    print(flush=True)
    sys.stdin.read()
"""


def remove_flock(monkeypatch, number):
    def flock(*_):
        raise OSError(number, "no flock")

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2.0)


def test_without_flock_a_run_is_claimed_only_once_its_writer_is_dead(tmp_path, monkeypatch):
    remove_flock(monkeypatch, errno.ENOSYS)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        assert holder.stdout.readline()
        with pytest.raises(InputError, match="another process is writing"), claimed(tmp_path):
            pass
        holder.kill()
    assert "another-host" in (tmp_path / ".lock.lease").read_text()
    check_unused(tmp_path)
    with claimed(tmp_path):
        assert "another-host" not in (tmp_path / ".lock.lease").read_text()


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_the_cache_needs_no_flock(tmp_path, monkeypatch, number):
    remove_flock(monkeypatch, number)
    monkeypatch.setenv("GRAPHCOV_CACHE", str(tmp_path))
    assert (cached_entry("entry", lambda folder: (folder / "made").touch()) / "made").exists()
