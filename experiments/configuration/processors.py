"""How many processors this process can keep busy."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

__all__ = []  # internal

_VERSION_1_FILES = ("cpu.cfs_quota_us", "cpu.cfs_period_us")
# A hierarchy's folder, its controller (version 2 names none), and the files with quota and period.
_HIERARCHIES = (
    ("", "", ("cpu.max",)),
    ("cpu", "cpu", _VERSION_1_FILES),
    ("cpu,cpuacct", "cpu", _VERSION_1_FILES),
)


def count_processors() -> int:
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *find_quotas(Path("/"))])


def find_quotas(root: Path) -> Iterator[int]:
    """In processors, rounded up: of this process's cgroup, and of each one that holds it."""
    groups = {}
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), group)
    for top, controller, names in _HIERARCHIES:
        # A container sees its own group at the top, whatever path it is told.
        own = PurePosixPath(groups.get(controller, "").lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / top / group
            words = " ".join(_read(folder / name) for name in names).split()
            if len(words) == 2 and all(map(str.isdigit, words)):  # no limit is "max" or -1
                yield math.ceil(int(words[0]) / int(words[1]))


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
