"""The symbol check judges sizes, not spelling, and reduction keeps equal sizes equal."""

import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case, read_records
from graphcov.graph.case_json import case_to_json
from graphcov.graph.errors import InputError, InvalidGraphError
from graphcov.graph.limits import check_limits
from graphcov.graph.model import Case
from graphcov.graph.surgery import with_nodes
from graphcov.graph.tensors import Leaf, TensorType
from graphcov.graph.values import evaluate_case

SIZES = {"p": 2, "q": 3, "r": 5, "s": 4}


def graph_of(make, names=tuple(SIZES)):
    builder = GraphBuilder()
    inputs = [
        builder.leaf(Leaf(TensorType((size,)), symbols=(name,)), constant=False)
        for name, size in zip(names, SIZES.values(), strict=True)
    ]
    make(builder.apply, *inputs)
    return builder.build()


def spellings(make):
    for names in (SIZES, "srqp", ("batch", "n5_1", "é", "x")):
        graph = graph_of(make, names)
        for inputs in itertools.permutations(graph.inputs.items()):
            yield replace(graph, inputs=dict(inputs))


def sum_of_two_and_a_third(op, p, q, r, s):
    op("add", op("concat", p, q), r)


def every_other(op, x):
    return op("strided_slice", x, axes=[0], begin=[0], end=[99], strides=[2])


ILL_TYPED = {
    "p + q = r": sum_of_two_and_a_third,
    "2p = s": lambda op, p, q, r, s: op("add", op("concat", p, p), s),
    "p + r = q + s": lambda op, p, q, r, s: op("add", op("concat", p, r), op("concat", q, s)),
    "2s = q + r": lambda op, p, q, r, s: op("add", op("concat", s, s), op("concat", q, r)),
    "p + 1 = q": lambda op, p, q, r, s: op("add", op("nn.pad", p, pad_width=[0, 1]), q),
    "a slice of s = p": lambda op, p, q, r, s: op("add", every_other(op, s), p),
}
WELL_TYPED = {
    "p + q = q + p": lambda op, p, q, r, s: op("add", op("concat", p, q), op("concat", q, p)),
    "p + p = 2p": lambda op, p, q, r, s: op("add", op("concat", p, p), op("tile", p, repeats=[2])),
    "cast": lambda op, p, q, r, s: op(
        "add", op("match_cast", op("concat", p, q)), op("match_cast", r)
    ),
    "halves": lambda op, p, q, r, s: op("reshape", s, shape=[-1, 2]),
}


@pytest.mark.parametrize("name", ILL_TYPED)
def test_sizes_that_only_happen_to_agree_are_refused_in_every_order(name):
    for graph in spellings(ILL_TYPED[name]):
        with pytest.raises(InvalidGraphError, match=r"\(add\) fits only some sizes"):
            check_limits(graph)


@pytest.mark.parametrize("name", WELL_TYPED)
def test_sizes_that_always_agree_are_accepted_in_every_order(name):
    for graph in spellings(WELL_TYPED[name]):
        check_limits(graph)


def cut(graph, *kept):
    return with_nodes(graph, kept, evaluate_case(Case(graph)).tensors)


def test_reduction_gives_equal_sizes_one_symbol_and_others_their_own():
    def make(op, p, q, r, s):
        op("concat", op("concat", p, q), op("concat", q, p), op("exp", r), op("exp", p))

    smaller = cut(graph_of(make), 4)
    one, other, third, fourth = (smaller.inputs[x].symbols for x in smaller.nodes[0].inputs)
    assert one == other and one[0] not in (None, *SIZES)
    assert (third, fourth) == (("r",), ("p",))


def test_a_cut_that_would_name_one_size_twice_is_refused_in_every_order():
    for graph in spellings(WELL_TYPED["p + q = q + p"]):
        check_limits(cut(graph, 2))
        with pytest.raises(InvalidGraphError, match="fits only some sizes"):
            check_limits(cut(graph, 1, 2))


def test_a_run_that_recorded_an_ill_typed_case_opens(graphcov):
    run = graphcov.folder / "old"
    shutil.copytree(Path(__file__).parents[1] / "formats/1/measured", run)
    case = case_to_json(Case(graph_of(sum_of_two_and_a_third)))
    records = graphcov.records("old")
    records[0] |= {"case": case, "vertices": 2}
    (run / "cases.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    finding = min(run.glob("findings/*"))
    for path in (finding / "case.json", finding / "original.json", graphcov.folder / "own.json"):
        path.write_text(json.dumps(case))

    opened = [record.case for record in read_records(run)]
    assert len(opened) == len(records) and opened[0] == read_case(finding / "case.json")
    output = "".join(graphcov("export", "old", "--to", "scripts"))
    assert f"Wrote {len(records) - 1} of {len(records)}" in output and "only some sizes" in output
    with pytest.raises(InputError, match="fits only some sizes"):
        read_case(graphcov.folder / "own.json")


def test_a_run_that_recorded_an_ill_typed_case_resumes(graphcov):
    run = graphcov.folder / "old"
    shutil.copytree(Path(__file__).parents[1] / "formats/1/generated", run)
    records = graphcov.records("old")
    records[-1]["case"] = case_to_json(Case(graph_of(sum_of_two_and_a_third)))
    (run / "cases.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    graphcov("resume", "old", f"limit={graphcov.state('old')['vertices'] + 1}")
    assert graphcov.records("old")[:-1] == records
