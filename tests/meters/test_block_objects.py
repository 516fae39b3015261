"""A stripped C++ library whose files name themselves only in their last function."""

import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from graphcov.coverage.protocol import Subject
from graphcov.coverage.select import create_meter

pytestmark = [
    pytest.mark.skipif(
        (platform.system(), platform.machine()) != ("Linux", "x86_64"),
        reason="breakpoints need Linux on x86-64",
    ),
    pytest.mark.usefixtures("private_cache"),
]

NAMES = ("first", "second", "third")
SOURCE = """
inline int NAME_inline(int x) { return x + 1; }
extern "C" int NAME_early(int x) { return NAME_inline(x); }
extern "C" const char *NAME_late() { return __FILE__; }
"""


@pytest.fixture
def library(tmp_path):
    (tmp_path / "src").mkdir()
    files = [tmp_path / "src" / f"{name}.cc" for name in NAMES]
    for path in files:
        # The first file has to begin with an anchor, or the code before it would not count.
        start = 'extern "C" const char *start() { return __FILE__; }' * (path == files[0])
        path.write_text(start + SOURCE.replace("NAME", path.stem))
    library = tmp_path / "libsubject.so"
    subprocess.run(["c++", "-O0", "-s", "-shared", "-fPIC", *files, "-o", library], check=True)
    return library


def measure(library, **options):
    subject = Subject(Path(sys.executable), library.parent, (library,))
    return create_meter("blocks", subject, work_folder=library.parent, notify=print, **options)


def test_code_before_a_files_first_anchor_is_that_files(library, start_server):
    server = start_server(measure(library), f"import ctypes; it = ctypes.CDLL({str(library)!r})")
    server.cover("assert it.second_early(1) == 2")
    covered = {name: counts[0] for name, counts in server.meter.snapshot().files.items()}
    assert covered == {"src/first.cc": 0, "src/second.cc": 2, "src/third.cc": 0}


def test_a_filter_keeps_the_blocks_that_it_always_chose(library):
    """From the file's anchor up to the next file's, which has one function before it."""
    layout = measure(library, include=["src/second"]).tally.layout
    assert dict(zip(layout.files, layout.totals, strict=True))["src/second.cc"] == 3
    assert (len(layout.file_of_unit), np.sum(layout.unsure)) == (3, 1)
