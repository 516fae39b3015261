"""What the builder makes of a generator's declarations, good and bad."""

import re

import numpy as np
import pytest

from graphcov.api import (
    Case,
    Draw,
    GraphBuilder,
    InvalidGraphError,
    Node,
    Value,
    read_case,
    write_case,
)
from graphcov.graph.limits import check_case


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        *(([size, 3], "symbols=") for size in (-1, None, "batch")),
        (np.array([-1, 3]), "the shape [-1, 3]"),
        *(([size], "whole numbers") for size in (-2, 2.5, True, np.nan, np.inf, [2], 1j)),
        *((shape, "a list of sizes") for shape in (3, None, "23", {2, 3}, np.ones((2, 2), int))),
    ],
    ids=str,
)
@pytest.mark.parametrize("method", ["input", "parameter"])
def test_a_bad_shape_is_refused_at_once(method, shape, message):
    with pytest.raises(InvalidGraphError, match=re.escape(message)):
        getattr(GraphBuilder(), method)(shape)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *(
            (lambda b, x, dtype=dtype: b.input([2], dtype), "unknown dtype")
            for dtype in ("float", "complex64", None, 32, np.complex64, np.floating, ["int8"])
        ),
        (lambda b, x: b.input([2], draw=(0, 1)), "Draw(low, high)"),
        (lambda b, x: b.input([2], draw=Draw(1, 0)), "finite range"),
        (lambda b, x: b.parameter([2], draw=Draw(0, np.inf)), "finite range"),
        (lambda b, x: b.parameter([2], draw=Draw(0, 1, -1)), "a seed"),
        *(
            (lambda b, x, names=names: b.input([2, 3], symbols=names), "for each axis")
            for names in (["a"], "ab", ["a", 3], ["a", ""], {0: "a"})
        ),
        (lambda b, x: b.input([5, 3], symbols=["m", "n"]), "'n' is both 2 and 3"),
        (lambda b, x: b.constant("a"), "real numbers"),
        (lambda b, x: b.constant(None, "float32"), "needs values"),
        (lambda b, x: b.constant([[1], [1, 2]]), "make no tensor"),
        (lambda b, x: b.constant(-1, "uint8"), "make no uint8"),
        (lambda b, x: b.constant(1, "real"), "unknown dtype"),
        (lambda b, x: b.apply("add", x, 1.0), "builder.constant"),
        (lambda b, x: b.apply_all("concat", [x, x]), "one by one"),
        (lambda b, x: b.build(["x0"]), "the builder's tensors"),
        (lambda b, x: b.apply(x, "tanh"), "name comes first"),
        (lambda b, x: b.apply("Transpose", x), "did you mean permute_dims?"),
        (lambda b, x: b.apply("astype", x, dtype=np.complex64), "unknown value"),
        (lambda b, x: b.apply("nn.softmax", x, axis=3), "in nn.softmax(float32[2])"),
        (lambda b, x: b.apply("tanh", GraphBuilder().input([7])), "from another builder"),
        (lambda b, x: b.build([GraphBuilder().parameter([2])]), "from another builder"),
    ],
)
def test_a_bad_call_is_refused_and_leaves_no_trace(call, message):
    def graph_after(call):
        builder = GraphBuilder()
        x = builder.input([2], symbols=["n"])
        call(builder, x)
        builder.apply("abs", builder.input([4], symbols=["m"]))
        return builder.build()

    def refused(builder, x):
        with pytest.raises(InvalidGraphError, match=re.escape(message)):
            call(builder, x)

    assert graph_after(refused) == graph_after(lambda *_: None)


def test_numpys_values_do_as_well_as_pythons(tmp_path):
    builder = GraphBuilder()
    x = builder.input(np.array([2.0, 3.0]), np.float16, symbols=[np.str_("n"), None])
    case = Case(builder.build(builder.apply("add", x, builder.constant(1, np.dtype("float16")))))
    write_case(case, tmp_path / "case.json")
    assert read_case(tmp_path / "case.json") == case
    assert (x.shape, x.dtype, case.graph.input_symbols) == ((2, 3), "float16", {"n": 2})


def test_a_case_that_numpy_drew_can_be_written_and_read(tmp_path):
    builder, random = GraphBuilder(), np.random.default_rng(0)
    assert builder.apply("astype", builder.input([2]), dtype=np.float16).dtype == "float16"
    case = Case(builder.build(), random.integers(2**31), random.choice(["FuseOps"], size=1))
    check_case(case)
    write_case(case, str(tmp_path / "case.json"))
    assert read_case(str(tmp_path / "case.json")) == case


@pytest.mark.parametrize("seed", [-1, 0.5, None, True, 2**63, "first", np.uint64(2**64 - 1)])
def test_any_seed_runs_and_is_read_back(tmp_path, seed):
    builder = GraphBuilder()
    builder.apply("abs", builder.input([2]))
    case = Case(builder.build(), seed)
    check_case(case)
    write_case(case, tmp_path / "case.json")
    assert read_case(tmp_path / "case.json") == case


def test_a_node_that_was_appended_by_hand_can_be_used():
    builder = GraphBuilder()
    x = builder.input([2])
    builder.nodes.append(Node("abs", (x.name,), ("mine",), {}))
    graph = builder.build(builder.apply("tanh", Value("mine", x.type)))
    assert [node.op for node in graph.nodes] == ["abs", "tanh"]


def test_any_origin_is_written_as_text(tmp_path):
    builder = GraphBuilder()
    builder.apply("abs", builder.input([2]))
    write_case(Case(builder.build(), origin={"depth": 2}), tmp_path / "case.json")
    assert read_case(tmp_path / "case.json").origin == "{'depth': 2}"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"passes": "FuseOps"}, "such as ['FuseOps']"),
        ({"graph": GraphBuilder()}, "builder.build()"),
    ],
)
def test_a_case_that_no_file_could_hold_is_refused(fields, message):
    builder = GraphBuilder()
    builder.apply("abs", builder.input([2]))
    with pytest.raises(InvalidGraphError, match=re.escape(message)):
        check_case(Case(**{"graph": builder.build(), **fields}))


def test_a_node_that_relies_on_a_symbols_size_is_named():
    builder = GraphBuilder()
    builder.apply("reshape", builder.input([2, 3], symbols=["n", None]), shape=[6])
    with pytest.raises(InvalidGraphError, match=r"node 0 \(reshape\) fits only some sizes"):
        builder.build()


def test_tvm_gets_a_symbol_in_place_of_the_size(quick_relax_runner):
    builder = GraphBuilder()
    builder.apply("nn.softmax", builder.input([7, 3], symbols=["batch", None]))
    case = Case(builder.build())
    assert "tensor_type([n0, 3]" in quick_relax_runner.script(case)
    assert quick_relax_runner.run(case).verdict == "ok"


def test_it_takes_the_spellings_that_the_first_release_took():
    builder = GraphBuilder()
    assert builder.constant(2, "f4").dtype == "float32"
    assert builder.input(size + 1 for size in range(2)).shape == builder.input(range(1, 3)).shape
