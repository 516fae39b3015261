import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcov.experiments import analysis
from graphcov.experiments.analysis import statistics
from graphcov.experiments.analysis.reading import parse_curve
from graphcov.experiments.configuration.composing import (
    compose_config,
    overrides_for,
    recorded_config,
)
from graphcov.experiments.store.journal import Entry, Journal, Point
from graphcov.graph.errors import InputError

SAMPLE = Path(__file__).parents[1] / "formats/1/measured"
HOSTILE = '=<script>document.title="x"</script> & $a_{ \\end 100% ${oc.env:HOME}'


def write_run(folder, steps, *, generator="dag", config=None, **fields):
    """The sample run with another journal. A step is a case's vertices and its new units."""
    shutil.copytree(SAMPLE, folder)
    journal, vertices, covered = Journal(folder), 0, 0
    journal.begin(np.arange(0))
    for index, (size, units) in enumerate(steps):
        vertices, covered = vertices + size, covered + len(units)
        entry = Entry(
            index=index, case=None, verdict="ok", vertices=size, units=np.array(units), stages={}
        )
        journal.add(entry, Point(index + 1, vertices, 2.0 * (index + 1), index + 1.0, covered))
    state = json.loads((folder / "run.json").read_text())
    state["config"] |= {"limit": 10, **(config or {})}
    (folder / "run.json").write_text(
        json.dumps(state | {"generator": generator, "model": None, **fields})
    )
    return folder


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    folder = tmp_path_factory.mktemp("race")
    for seed in range(6):
        quick = [(4, range(20)), (6, range(100, 110 + seed))]
        overshooting = [(9, range(5, 25 - seed)), (500, range(1000, 9000))]
        write_run(folder / f"a{seed}", quick, generator="guided", config={"seed": seed})
        write_run(folder / f"b{seed}", overshooting, generator="lemon", config={"seed": seed})
    return analysis.load(folder)


def test_what_overshoots_the_limit_does_not_count(race):
    assert (race.limit, race.notes) == (10, ())
    assert analysis.final_coverage(race)["covered"].tolist() == [*range(30, 36), *range(20, 14, -1)]
    rows = analysis.summary(race)[["label", "trials", "covered", "low", "high", "findings"]]
    assert rows.to_numpy().tolist() == [
        ["guided", 6, 32.5, 30, 35, 1],
        ["lemon", 6, 17.5, 15, 20, 0],  # the sample's finding is in its second case
    ]
    assert analysis.final_coverage(race, "seconds", 3)["covered"].tolist()[5:7] == [20, 20]


def test_curves_are_steps_on_one_grid(race):
    medians = analysis.median_curves(race).pivot_table("median", "vertices", "label")
    assert medians.loc[3.99:4.01].to_numpy().tolist() == [[20, 0]]
    assert medians.loc[:3.99].to_numpy().max() == 0
    assert medians.loc[10].tolist() == [32.5, 17.5]


def test_tests_catching_up_and_unique_coverage(race):
    (row,) = analysis.significance(race).to_dict("records")
    assert (row["label"], row["a12"], row["conclusion"]) == ("guided", 1, "higher")
    assert row["p"] == pytest.approx(2 / 924)
    reach = analysis.time_to_reach(race).fillna(-1)
    assert reach[["vertices", "seconds", "reached"]].to_numpy().tolist() == [[4, 2, 6], [-1, -1, 0]]
    alone = analysis.unique_coverage(race).to_numpy().tolist()
    assert alone == [["guided", 6, 35, 20], ["lemon", 6, 20, 5]]


def test_too_few_trials_are_said(race):
    results = analysis.load(*race.trials["path"][[0, 1, 2, 6, 7, 8]])
    assert analysis.significance(results)["conclusion"].tolist() == ["too few trials"]
    assert "needs 6 trials" in results.notes[0]


def test_a_repeated_seed_counts_once(race, tmp_path):
    shutil.copytree(race.trials["path"][0], tmp_path / "copy")
    results = analysis.load(*race.trials["path"], tmp_path / "copy")
    assert analysis.summary(results)["trials"].tolist() == [6, 6]
    assert "repeating another trial" in results.notes[0]


def test_statistics_match_textbook_values():
    assert statistics.holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert statistics.median_with_interval(np.arange(1, 11)) == (5.5, 2, 9)
    assert statistics.median_with_interval(np.arange(1, 21)) == (10.5, 6, 15)
    assert statistics.mann_whitney(np.array([1, 2, 3]), np.array([2, 5]))[1] == 0.25
    assert statistics.mann_whitney(np.ones(3), np.ones(3)) == (1, 0.5)
    assert statistics.mann_whitney(np.full(3, 9), np.ones(3)) == pytest.approx((0.1, 1))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"build": "other"}, "compiler builds"),
        ({"meter": "gcov"}, "meters"),
        ({"unit": "x"}, "units"),
    ],
)
def test_different_measures_do_not_mix(tmp_path, fields, message):
    with pytest.raises(InputError, match=f"different {message}"):
        analysis.load(SAMPLE, write_run(tmp_path / "other", [], **fields))


def test_labels_show_what_differs_and_short_trials_are_left_out(tmp_path):
    steps = [(10, [1])]
    write_run(tmp_path / "a", steps, config={"protocol": "passes"})
    write_run(tmp_path / "b", steps, generator="gencog", config={"ops": "shared"})
    write_run(tmp_path / "c", steps, generator="gencog")
    write_run(tmp_path / "d", [(3, [1])], generator="gencog", status="running")
    results = analysis.load(tmp_path)
    assert results.labels == ["dag (passes)", "gencog (stock, ops=shared)", "gencog (stock)"]
    assert analysis.final_coverage(results)["trial"].tolist() == ["a", "b", "c"]
    assert "no coverage at 10 vertices: d" in results.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        b"0 5\n100 70\n",
        b"covered;note;Vertices\n5;a;0\n70;b;100\n",
        b"0.000000000000000000e+00 5.0e+00\n1.0e+02 7.0e+01",
        b"\xef\xbb\xbfvertices,lines\r\n\r\n0,5\r\n100, 70\r\n,\r\n",
        '# from a script\n"n"\t"covered"\n0\t5\n"100"\t70\n'.encode("utf-16"),
    ],
)
def test_a_bare_curve_reads_however_it_was_saved(tmp_path, content):
    (tmp_path / "Luo é").mkdir()
    (tmp_path / "Luo é/data.txt").write_bytes(content)
    results = analysis.load(tmp_path)
    assert results.curves[["vertices", "covered"]].to_numpy().tolist() == [[0, 5], [100, 70]]
    assert results.labels == ["Luo é"]


def test_bare_curves_join_runs_only_on_request(tmp_path):
    (tmp_path / "old.txt").write_text("1 5\n100 70\n")
    with pytest.raises(InputError, match="mix-bare"):
        analysis.load(SAMPLE, tmp_path / "old.txt")
    results = analysis.load(SAMPLE, {"Muffin, 2022": tmp_path / "old.txt"}, mix_bare=True)
    assert "Muffin, 2022" in analysis.write_report(results, tmp_path / "report").read_text()


@pytest.mark.parametrize(
    "text", ["0 5\n1,000 70", "0 5\n#REF! 6", "0 5\n9 x", "5 5\n4 6", "0 5\n1.5 6", "n m\nx y"]
)
def test_a_bad_curve_names_its_line(text):
    with pytest.raises(InputError, match=r"data\.txt, line 2"):
        parse_curve(text, Path("data.txt"))


@given(st.text('0123456789 \t\n\r,;.e-#"naif') | st.text())
def test_any_text_is_a_curve_or_a_plain_error(text):
    try:
        rows = parse_curve(text, Path("data.txt"))
    except InputError as error:
        assert "data.txt" in str(error)
    else:
        assert [row["vertices"] for row in rows] == sorted(row["vertices"] for row in rows)


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1) | st.just(HOSTILE))
def test_text_stays_text_in_tables(text):
    table = pd.DataFrame({"label": [text], "covered": [-1234]})
    cell, number = list(csv.reader(io.StringIO(analysis.to_csv(table))))[1]
    assert (cell in (text, f"'{text}"), number) == (True, "-1234")
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    row = pd.Series([analysis.to_latex(table).split("\n")[4].removesuffix(r" & -1,234 \\")])
    escapes = r"\\text(backslash|asciitilde|asciicircum|less|greater|bar)\{\}|\\[&%$#_{}]|\{[][*]\}"
    assert not set(row.str.replace(escapes, "", regex=True)[0]) & set("\\&%$#_{}~^<>[")


def test_the_commands_of_a_report_give_the_recorded_config():
    state = json.loads((SAMPLE / "run.json").read_text())
    state["config"] |= {"label": HOSTILE, "ops": {"add": 2, "nn.relu": 1}, "levels": [3]}
    config = recorded_config(state)
    assert config.label == HOSTILE
    assert compose_config(overrides_for(config, "corpus")) == config


def test_the_page_shows_everything_in_a_browser(tmp_path):
    browser = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not browser:
        pytest.skip("needs Chromium")
    write_run(tmp_path / "runs/a", [(10, [1, 2])], config={"label": HOSTILE})
    write_run(tmp_path / "runs/b", [(10, [2])])
    page = analysis.write_report(
        analysis.load(tmp_path / "runs"), tmp_path / "report", title=HOSTILE
    )
    assert {path.suffix for path in page.parent.glob("*/final.*")} == {
        ".png",
        ".pdf",
        ".svg",
        ".csv",
        ".tex",
    }
    # Alone in a folder, and framed by a page that may look into it.
    shutil.copy(page, tmp_path)
    (tmp_path / "frame.html").write_text("""<iframe src="index.html" onload="
        const page = this.contentDocument;
        document.body.textContent = JSON.stringify({
            title: page.title, scripts: page.scripts.length,
            widths: [...page.images].map(image => image.naturalWidth),
            label: page.querySelector('#summary td').textContent,
            script: page.querySelector('.finding pre').textContent.includes('def build'),
        }).replace(/[<>&]/g, c => '\\\\u00' + c.charCodeAt(0).toString(16))"></iframe>""")
    flags = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--dump-dom"]
    flags += ["--disable-background-networking", f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.check_output([browser, *flags, (tmp_path / "frame.html").as_uri()], text=True)
    seen = json.loads(dom[dom.index("{") : dom.rindex("}") + 1])
    widths = seen.pop("widths")
    assert seen == {"title": HOSTILE, "scripts": 0, "label": HOSTILE, "script": True}
    assert len(widths) == 8 and min(widths) > 100


def test_analysis_loads_neither_tvm_nor_tensorflow():
    code = (
        "import sys, graphcov.experiments.analysis; print({'tvm', 'tensorflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
