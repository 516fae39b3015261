"""The lists of bugs follow from their cases, and a run can read what they ship."""

import re
import shutil
from pathlib import Path

import bug_list
import pytest
from bug_entries import BUGS, MEASURED, read_bugs, read_measurements
from bug_pages import LISTED, generate

from graphcov.findings.known import read_known_issues
from graphcov.findings.suites import read_suites
from graphcov.graph.case_file import read_case
from graphcov.graph.passes import name_of

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def bugs():
    return read_bugs(ROOT)


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / BUGS, tmp_path / BUGS)
    shutil.copy(ROOT / "docs/bugs.md", tmp_path / "docs")
    (tmp_path / "conf").mkdir()
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def section_of(page, stem):
    before = page.read_text().partition(f"\n| [{stem}](")[0]
    return re.findall(r"^#+ (.+)", before, re.MULTILINE)[-1]


def test_the_committed_files_are_what_write_gives(bugs):
    stale = [x for x, text in generate(ROOT, bugs).items() if (ROOT / x).read_text() != text]
    assert not stale, "run python benchmarks/bug_list.py write"


def test_every_case_has_an_entry_and_is_measured_as_it_is(bugs):
    assert {ROOT / bug.case for bug in bugs.values()} == set((ROOT / BUGS).rglob("*.json"))
    for bug in bugs.values():
        case = read_case(ROOT / bug.case)
        assert set(bug.measured.passes) == set(map(name_of, case.passes)), bug.name
        assert bug.measured.target == case.route.target, bug.name


def test_the_suites_expect_the_measured_verdicts(bugs):
    suites = {x.parent: read_suites(x)[0] for x in (ROOT / BUGS).rglob("suite.yaml")}
    for bug in bugs.values():
        expected = suites[ROOT / bug.case.parent].expected(bug.case.stem, bug.measured.version)
        assert expected == bug.measured.verdict, bug.name


def test_the_shipped_list_gives_a_repeat_to_its_original(bugs):
    issues = {issue.name: issue for issue in read_known_issues(ROOT / LISTED)}
    assert len(issues) == sum(bug.status != "repeat" for bug in bugs.values())
    for bug in bugs.values():
        original = bugs[bug.repeats or bug.name]
        issue = issues[original.name + " (disputed)" * (original.status == "disputed")]
        assert bug.measured.signature in issue.names
        assert issue.compiler == bug.measured.compiler


def test_no_pattern_hides_another_listed_bug(bugs):
    for bug in bugs.values():
        for pattern in bug.also:
            hit = {
                each.repeats or each.name
                for each in bugs.values()
                if each.measured.compiler == bug.measured.compiler
                and re.search(pattern, each.measured.signature)
            }
            assert hit <= {bug.repeats or bug.name}, pattern


def test_bugs_are_marked_by_pipeline_and_noise():
    page = ROOT / "docs/bugs.md"
    assert section_of(page, "norm_ignores_center") == "Silent, default pipeline"
    assert section_of(page, "partition_reduction") == "Silent, optional pass"
    assert section_of(page, "inline_branches") == "Loud, default pipeline"
    assert section_of(page, "gradient_triu") == "Loud, optional pass"
    assert section_of(ROOT / BUGS / "gpu.md", "empty_read") == "Silent, default pipeline"


def test_a_dispute_takes_a_bug_out_of_the_counts(checkout):
    def counts():
        return [*map(int, re.findall(r"\*\*(\d+)\*\* \|", page.read_text()))]

    page = checkout / "docs/bugs.md"
    before = counts()
    dispute = "meshgrid_xy:\n  status: disputed\n  reason: a | b\n"
    edit(checkout / BUGS / "bugs.yaml", "meshgrid_xy:\n", dispute)
    assert bug_list.main(["write"], checkout) == 0
    # Relax, three more lists, all of TVM, two more compilers, and the total.
    assert [old - new for old, new in zip(before, counts(), strict=True)] == [
        1,
        0,
        0,
        0,
        1,
        0,
        0,
        1,
    ]
    assert section_of(page, "meshgrid_xy") == "Disputed"
    assert r"| a \| b |" in page.read_text()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("meshgrid_xy:", "meshgrid_yx:", "no entry for meshgrid_xy.json"),
        ("meshgrid_xy:", "gone: {fault: x}\nmeshgrid_xy:", "no gone.json"),
        ("meshgrid_xy:", "meshgrid_xy:\n  status: disputed", "has a `reason`"),
        ("meshgrid_xy:", "meshgrid_xy:\n  status: fake", "status"),
        ("gradient_triu:", "gradient_triu:\n  also: ['(']", "no regular expression"),
        ("repeats: float16_intrinsic", "repeats: take_after_matmul_dtype", "no repeat itself"),
    ],
)
def test_a_faulty_entry_is_refused(checkout, capsys, old, new, complaint):
    edit(checkout / BUGS / "bugs.yaml", old, new)
    assert bug_list.main(["write"], checkout) == 2
    assert complaint in capsys.readouterr().err
    assert not (checkout / LISTED).exists()


def test_measuring_gives_the_recorded_signature_and_keeps_the_others(checkout):
    edit(checkout / MEASURED, "wrong dtype | nn.batch_norm", "stale")
    assert bug_list.main(["measure", "relax/batch_norm_float16"], checkout) == 0
    assert read_measurements(checkout) == read_measurements(ROOT)


def test_a_case_that_passes_is_not_listed(checkout, capsys):
    shutil.copy(ROOT / "tests/cases/dense_relu.json", checkout / BUGS)
    assert bug_list.main(["measure", "relax/dense_relu"], checkout) == 1
    assert "relax/dense_relu DOES NOT FAIL" in capsys.readouterr().out
    assert read_measurements(checkout) == read_measurements(ROOT)
