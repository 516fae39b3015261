"""Line coverage of the compiler's Python package."""

import json
import subprocess
from collections.abc import Callable
from itertools import compress
from pathlib import Path

import numpy as np

from ..bitmap import HITS_FILE, BitmapMeter
from ..cache import cached_entry, describe_file, digest
from ..filters import SourceFilter
from ..protocol import AgentSpec, MeterError, Subject
from ..tally import Tally

_AGENT = Path(__file__).with_name("agent.py")


def create_python_meter(
    subject: Subject, *, sources: SourceFilter, work_folder: Path, notify: Callable[[str], None]
) -> BitmapMeter:
    lines = _load_lines(subject, notify)
    in_tree = {name: f"python/{subject.package.name}/{name}" for name in lines}
    names = list(compress(lines, sources.choose(list(in_tree.values()))))
    table = work_folder / "python-lines.json"
    table.write_text(
        json.dumps({str((subject.package / name).resolve()): lines[name] for name in names})
    )
    file_of_line = np.repeat(np.arange(len(names)), [len(lines[name]) for name in names])
    tally = Tally([in_tree[name] for name in names], file_of_line)
    agent = AgentSpec(_AGENT, {"lines": str(table), "hits": HITS_FILE}, restarts=True)
    return BitmapMeter("python", "Python lines", agent, tally)


def _load_lines(subject: Subject, notify: Callable[[str], None]) -> dict[str, list[int]]:
    """The lines with code in each of the package's files, by the subject's own interpreter."""
    folders = [subject.package / each for each in subject.measured or [""]]
    paths = sorted(path for folder in folders for path in folder.rglob("*.py"))
    files = [describe_file(path) for path in paths if path.exists()]
    if not files:
        raise MeterError(f"{subject.package} holds no Python sources. Use another coverage meter.")

    def fill(folder: Path) -> None:
        notify(f"Listing the lines of {subject.package}, once for this version.")
        command = [subject.python, "-I", _AGENT, subject.package, folder / "lines.json"]
        command += folders
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode:
            raise MeterError(
                f"{subject.python} cannot list the lines of {subject.package}; it must be "
                f"Python 3.8 or later.\n{result.stderr.strip()}"
            )

    key = digest(_AGENT.read_bytes(), describe_file(subject.python.resolve()), files)
    return json.loads((cached_entry(f"python/{key}", fill) / "lines.json").read_bytes())
