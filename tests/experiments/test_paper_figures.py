"""Figures and tables that go into a paper as they are, and a report of several compilers."""

import itertools
import json
import re
import shutil
import zipfile
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

from graphcov.api import InputError, analysis
from graphcov.experiments.analysis import style
from graphcov.experiments.analysis.gaps_table import table_of_build

SAMPLE = Path(__file__).parents[1] / "formats/1/measured"
GENERATED = SAMPLE.with_name("generated")
FILES = {
    "src/graph/transform/fuse.cc": (6, 100),
    "src/graph/transform/fuse.h": (4, 100),
    "src/loop/transforms/fuse.cc": (0, 50),
    "src/graph/op/transform.cc": (30, 10**7),  # no pass
}


def copy_run(folder, source=SAMPLE, label=None, **fields):
    shutil.copytree(source, folder)
    state = json.loads((folder / "run.json").read_text())
    state["config"]["label"] = label
    (folder / "run.json").write_text(json.dumps(state | fields))
    return folder


def test_labels_get_proper_names_and_users_keep_theirs():
    names = {
        "gencog directed": "GenCoG",
        "gencog uniform (ops=shared39)": "GenCoG (uniform, 39 operators)",
        "dag ws (passes, onnx)": "Luo et al. (WS, passes, ONNX)",
        "guided (feedback=false)": "Guided (no feedback)",
        "lemon resnet50": "LEMON (resnet50)",
        "muffin with my fix": "muffin with my fix",
        "my_generator (ops=shared)": "my_generator (ops=shared)",
        # These two would read alike.
        "nnsmith symbolic": "nnsmith symbolic",
        "NNSmith": "NNSmith",
    }
    assert analysis.proper_names(names) == names


def test_latex_has_proper_names_and_csv_has_keys():
    row = {"label": "gencog directed", "rival": "lemon all", "a12": 1.0, "p_holm": 1e-5}
    table = pd.DataFrame([row | {"edge_diversity": 0.0002}])
    _, _, headings, _, cells, *_ = analysis.to_latex(table).split("\n")
    assert headings == r"Generator & Rival & $\hat{A}_{12}$ & $p$ (Holm) & Edge diversity \\"
    assert cells == r"GenCoG & LEMON & 1.00 & \textless{} 0.0001 & \textless{} 0.001 \\"
    assert analysis.to_csv(table).startswith("label,rival,a12,p_holm,edge_diversity\ngencog dir")


def test_no_two_lines_look_alike_in_grey():
    usual = ["guided", "gencog directed", "gencog uniform", "dag rn", "dag ws", "lemon all", "mine"]
    styles = style.line_styles(usual)
    for part in ("linestyle", "marker"):
        assert len({each[part] for each in styles.values()}) == len(usual)
    assert styles["lemon all"] == style.line_styles(["lemon all"])["lemon all"]
    many = style.line_styles([*usual, *map(str, range(60))]).values()
    assert len({(each["linestyle"], each["marker"]) for each in many}) == 67


@pytest.mark.parametrize(("columns", "points"), [(1, 239.76), (2, 504)])
def test_a_pdf_has_its_printed_width_and_embeds_its_fonts(tmp_path, columns, points):
    with matplotlib.rc_context({"pdf.fonttype": 3, "savefig.bbox": "tight"}):  # a user's own
        figure = analysis.plot_coverage(analysis.load(SAMPLE), columns=columns)
        (path,) = analysis.save_figure(figure, tmp_path / "figure", ["pdf"])
    content = path.read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1]) == pytest.approx(points)
    assert b"/FontFile2" in content and b"/Type3" not in content


@pytest.mark.parametrize(("start", "bottom"), [(900, 810), (100, 0)])
def test_the_axis_may_leave_out_what_is_covered_at_once(tmp_path, start, bottom):
    (tmp_path / "data.txt").write_text(f"0 0\n5 {start}\n100 1000\n")
    results = analysis.load(tmp_path)
    assert analysis.plot_coverage(results, bottom=None).axes[0].get_ylim()[0] == bottom
    assert analysis.plot_coverage(results).axes[0].get_ylim()[0] == 0


def test_other_widths_are_refused():
    with pytest.raises(InputError, match="1 or 2 columns"):
        analysis.plot_final(analysis.load(SAMPLE), columns=3)


@pytest.mark.filterwarnings("error")
def test_many_long_labels_fit_one_column(tmp_path):
    for number in range(9):
        copy_run(tmp_path / str(number), label=f"Generator {number}, with a rather long name" * 2)
    results = analysis.load(tmp_path)
    plots = analysis.plot_coverage, analysis.plot_final, partial(analysis.plot_components, most=3)
    figures = [plot(results, columns=1) for plot in plots]
    figures.append(analysis.plot_overlap(analysis.covered_units(results), columns=1))
    for figure in figures:
        with matplotlib.rc_context(style.STYLE):
            figure.draw_without_rendering()
            drawn = figure.get_tightbbox()
        assert drawn.x0 >= 0 and drawn.y0 >= 0
        assert drawn.x1 <= figure.get_figwidth() and drawn.y1 <= figure.get_figheight()


def test_each_member_is_in_one_intersection():
    sets = {"a": np.array([1, 2, 3, 4]), "b": [3, 4, 4, 5], "empty": set()}
    table = analysis.intersections(sets)
    assert table.to_numpy().tolist() == [[("a", "b"), 2], [("a",), 2], [("b",), 1]]
    assert analysis.to_csv(table).split()[1:3] == ["a;", "b,2"]
    bars, dots = analysis.plot_overlap(sets, "bugs", most=2).axes
    assert [bar.get_height() for bar in bars.patches] == [2, 2]
    assert [text.get_text() for text in dots.texts] == ["In all", "4", "3", "0"]
    assert dots.get_xlabel() == "1 smaller group holds 1 more"
    with pytest.raises(InputError, match="no bugs"):
        analysis.plot_overlap({"a": []}, "bugs")


def test_a_heat_map_shows_the_share_of_the_whole_folder(tmp_path):
    run = copy_run(tmp_path / "run")
    (run / "components.csv").write_text("component,covered,total\nsrc/a,600000,10000000\n")
    axes = analysis.plot_components(analysis.load(run)).axes[0]
    (mesh,) = axes.collections
    assert (mesh.get_array().item(), mesh.get_clim()) == (pytest.approx(6), (0, 100))
    assert axes.texts[0].get_text() == "6.0"


def test_coverage_by_pass_counts_the_files_in_folders_of_passes(tmp_path):
    run = copy_run(tmp_path / "run", generator="gencog", model="directed", build="unknown")
    rows = [f"{name},{covered},{total}\n" for name, (covered, total) in FILES.items()]
    (run / "files.csv").write_text("".join(["file,covered,total\n", *rows]))
    table = analysis.pass_shares(results := analysis.load(run))
    assert table["gencog directed"].to_dict() == {
        ("All passes", 250): 0.04,
        ("graph/fuse", 200): 0.05,
        ("loop/fuse", 50): 0,
    }
    assert "Pass & Total & GenCoG" in analysis.to_latex(table)
    assert r"graph/fuse & 200 & 5.0\%" in analysis.to_latex(table)

    (run / "files.csv").write_text("".join(["file,covered,total\n", *rows[:-1]]))
    with pytest.raises(InputError, match=r"files\.csv is cut"):
        analysis.pass_shares(results)
    (run / "files.csv").write_text("".join(["file,covered,total\n", *rows, "a.cc,,5\n"]))
    with pytest.raises(InputError, match="no name or count"):
        analysis.pass_shares(results)
    (run / "files.csv").unlink()
    with pytest.raises(InputError, match=r"needs each trial's files\.csv"):
        analysis.plot_passes(results)


def test_a_published_trial_has_coverage_by_pass_without_its_files():
    archive = Path(__file__).parents[2] / "experiments/results/bugs.zip"
    shares = analysis.pass_shares(analysis.load(archive))["guided"].droplevel("total")
    assert shares["relax/fuse_ops"] > shares["All passes"] > shares.min() == 0


@pytest.fixture
def published(tmp_path):
    """A trial of the blocks meter, on a build whose files graphcov knows."""
    with zipfile.ZipFile(Path(__file__).parents[2] / "experiments/results/compare.zip") as archive:
        top = min(archive.namelist()).partition("/")[0]
        archive.extractall(tmp_path, [x for x in archive.namelist() if x.startswith(f"{top}/")])
    return tmp_path / top


def test_a_trial_that_placed_its_blocks_otherwise_is_counted_again(published):
    state = json.loads((published / "run.json").read_text())
    layout, total, covered = table_of_build(state).layout, state["total"], state["covered"]
    (published / "components.csv").write_text(f"component,covered,total\nsrc,{covered},{total}\n")
    (published / "files.csv").write_text(f"file,covered,total\npasses/a.cc,{covered},{total}\n")
    results, sizes = analysis.load(published), dict(zip(layout.files, layout.totals, strict=True))
    folder = sum(size for file, size in sizes.items() if file.startswith("src/relax/op/"))
    assert ("src/relax/op", folder) in analysis.component_shares(results).index
    fusion = "relax/fuse_ops", sizes["src/relax/transform/fuse_ops.cc"]
    assert fusion in analysis.pass_shares(results).index
    counts = analysis.components(results)
    assert len(counts) > 1 and counts.to_numpy().sum() == covered


def test_a_heat_map_marks_what_may_belong_elsewhere(published):
    figure = analysis.plot_passes(analysis.load(published))
    rows = [text.get_text() for text in figure.axes[0].get_yticklabels()]
    assert {"tirx/vectorize_loop ~", "relax/fuse_ops"} <= set(rows)
    assert figure.get_supxlabel().startswith("~")
    assert not analysis.plot_components(analysis.load(SAMPLE)).get_supxlabel()


def test_one_long_name_neither_hits_its_neighbours_nor_stretches_them(tmp_path):
    labels = ["Ours (no mutation, no corpus, no feedback)", *(f"Rival {x}" for x in range(8))]
    for number, label in enumerate(labels):
        copy_run(tmp_path / str(number), label=label)
    results = analysis.load(tmp_path)
    with matplotlib.rc_context(style.STYLE):
        figure = analysis.plot_components(results, most=3, columns=1)
        figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in figure.axes[0].get_xticklabels()]
    assert all(left.x1 <= right.x0 for left, right in itertools.pairwise(boxes))
    assert analysis.plot_final(results, columns=1).get_figheight() < 3.2
    assert analysis.plot_overlap(analysis.covered_units(results), columns=1).get_figheight() < 3.6


@pytest.mark.filterwarnings("error")
def test_the_page_names_the_characters_that_figures_lack(tmp_path):
    (tmp_path / "data.txt").write_text("0 0\n10 5\n")
    page = analysis.write_report(analysis.load({"生成 ≥ Ω": tmp_path}), tmp_path / "report")
    assert "lack the characters 生成, which" in page.read_text(encoding="utf-8")


@pytest.fixture
def runs(tmp_path):
    copy_run(tmp_path / "runs/a")
    other = {"compiler": "<Other>", "versions": {"<other>": "1.0"}, "build": "b", "unit": "edges"}
    copy_run(tmp_path / "runs/b", **other)
    return tmp_path / "runs"


def test_each_compiler_is_compared_apart(runs):
    compilers = analysis.load_by_compiler(runs)
    assert [each.trials["trial"].tolist() for each in compilers.values()] == [["a"], ["b"]]
    state = json.loads((SAMPLE / "run.json").read_text())
    row = analysis.compiler_summary(compilers).iloc[1]
    assert (row["compiler"], row["unit"]) == ("<Other> 1.0", "edges")
    assert row["share"] == row["covered"] / state["total"] > 0
    titles = [axes.get_title() for axes in analysis.plot_compilers(compilers).axes]
    assert titles == list(compilers)

    (runs / "data.txt").write_text("0 1\n9 2\n")
    with pytest.raises(InputError, match="which compiler"):
        analysis.load_by_compiler(runs, mix_bare=True)
    with pytest.raises(InputError, match="different compiler builds"):
        analysis.load_by_compiler(runs / "a", copy_run(runs / "c", build="rebuilt"))


def test_one_page_has_all_compilers_and_the_worst_findings_first(tmp_path):
    ranks = {"mild": (5, ""), "repeat": (0, "lost_nan"), "fresh": (0, "")}
    finding = json.loads(next(SAMPLE.glob("findings/*/finding.json")).read_text())
    copy_run(tmp_path / "runs/a", GENERATED)
    run = copy_run(tmp_path / "runs/b", GENERATED, compiler="<X>", versions={"<x>": "1"})
    for name, (rank, listed) in ranks.items():
        fields = {"signature": name, "title": name, "rank": rank, "harm": f"<harm {rank}>"}
        (run / "findings" / name).mkdir(parents=True)
        text = json.dumps(finding | fields | {"listed": listed, "count": 1 + rank + len(listed)})
        (run / "findings" / name / "finding.json").write_text(text)

    report = tmp_path / "report"
    page = analysis.write_report(analysis.load_by_compiler(tmp_path / "runs"), report).read_text()
    anchors = re.findall(r' id="(.*?)"', page)
    assert len(anchors) == len(set(anchors))
    assert {"compilers", "x-1-summary", "without-a-compiler-summary"} < set(anchors)
    assert set(re.findall(r'href="#(.*?)"', page)) < set(anchors)
    assert re.findall(r"</b> (\w+)", page) == ["fresh", "repeat", "mild"]
    assert "listed as lost_nan" in page and "&lt;harm 5&gt;" in page and "<X>" not in page
    assert (report / "figures/x-1-metrics-one-column.pdf").exists()

    analysis.write_report(analysis.load(run), report)
    assert {path.stem for path in report.glob("figures/*")} == {"metrics", "metrics-one-column"}
