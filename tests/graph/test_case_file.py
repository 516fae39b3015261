import copy
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case, read_records, write_case
from graphcov.graph.case_json import case_from_json, case_to_json
from graphcov.graph.errors import InputError, InvalidGraphError
from graphcov.graph.model import Case
from graphcov.graph.tensors import DTYPES, Draw, Edit, Leaf, TensorType
from graphcov.graph.values import evaluate_case, with_unit_values

CASES = Path(__file__).parents[1] / "cases"
TEXT = (CASES / "dense_relu.json").read_text()
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=2)
    ),
    max_leaves=5,
)


def rich_case():
    builder = GraphBuilder()
    x = builder.input([1, 2, 5, 5], draw=Draw(0, 1, seed=4))
    edits = (Edit("scale", 3, fraction=0.5, amount=-1.0),)
    kernel = builder.leaf(
        Leaf(TensorType((4, 2, 3, 3)), draw=Draw(-1, 1), edits=edits), constant=True
    )
    y = builder.apply("nn.conv2d", x, kernel, padding=1, strides=[2, 1])
    builder.apply(
        "clip", builder.apply("add", y, builder.constant(np.nan, "float32")), min=0, max=np.inf
    )
    builder.apply("sum", builder.constant(np.arange(2000), "int64"))
    return Case(builder.build(), seed=7, passes=("FoldConstant",), origin="é\n'")


def test_a_case_survives_its_file(tmp_path):
    write_case(rich_case(), tmp_path / "a b é.json")
    assert read_case(tmp_path / "a b é.json") == rich_case()
    json.loads((tmp_path / "a b é.json").read_text(), parse_constant=pytest.fail)


@given(dtype=st.sampled_from(DTYPES), content=st.binary(min_size=32, max_size=32))
def test_listed_values_are_exact(dtype, content):
    values = (
        np.frombuffer(content, "uint8") > 127 if dtype == "bool" else np.frombuffer(content, dtype)
    )
    builder = GraphBuilder()
    case = Case(builder.build([builder.constant(values)]))
    back = case_from_json(json.loads(json.dumps(case_to_json(case))))
    np.testing.assert_array_equal(back.graph.constants["c0"].values, values, strict=True)


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))


@pytest.mark.parametrize("place", list(places(case_to_json(rich_case())))[1::3], ids=str)
@given(value=JSON)
def test_any_damage_gives_a_case_or_a_plain_error(place, value):
    data = holder = copy.deepcopy(case_to_json(rich_case()))
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    try:
        case = case_from_json(data)
    except InvalidGraphError as error:
        assert str(error)
    else:
        assert case_from_json(case_to_json(case)) == case


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "case.json").write_text(f"\n{TEXT}\n\n", encoding=encoding, newline="\r\n")
    (tmp_path / "cases.jsonl").write_text(
        f"\n{json.dumps(json.loads(TEXT))}\n\n", encoding=encoding, newline="\r\n"
    )
    (record,) = read_records(tmp_path / "cases.jsonl")
    assert read_case(tmp_path / "case.json") == record.case == read_case(CASES / "dense_relu.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"matmul"', '"matmull"', "node 0: unknown operator 'matmull'; did you mean matmul"),
        ('"format": 1', '"format": 2', "format 2"),
        ('"format": 1', '"passes": ["__import__"]', "unknown pass"),
        ('["x", "w"]', '["x", "q"]', "'q' is not defined"),
        ('["x", "w"]', '["x", "x"]', r"cannot multiply float32\[2, 3\]"),
        ("[2, 3]", "[2, 4]", "input 'x': values: .* needs 8, but there are 6"),
        ("[2, 3]", "[200000, 300000]", "limits are"),
        ('"w":', '"x":', "'x' appears twice"),
        ('"outputs": ["z"]\n', '"outputs": ["z"],\n', "line 12"),
        ('"op": "nn.relu"', '"op": "nn.relu", "attrs": {"axis": 1}', "unknown attribute 'axis'"),
    ],
)
def test_a_malformed_case_names_file_and_cause(tmp_path, old, new, message):
    assert old in TEXT
    (tmp_path / "bad.json").write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        read_case(tmp_path / "bad.json")


def test_values_follow_the_seed_and_avoid_nan():
    builder = GraphBuilder()
    builder.apply("log", builder.input([50]))
    first, again, other = (
        evaluate_case(Case(builder.build(), seed)).values["x0"] for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).all()
    assert (first > 0).all()


def test_unit_values_bind_all_but_the_first_input():
    case = with_unit_values(read_case(CASES / "dense_relu.json"))
    assert (list(case.graph.inputs), list(case.graph.constants)) == (["x"], ["w"])
    assert all(((v >= 0) & (v < 1)).all() for v in evaluate_case(case).values.values())
