"""Every optional pass changes what is compiled, on a graph suited to it, and is still checked."""

from dataclasses import dataclass

import pytest

from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case, Graph
from graphcov.graph.passes import PASSES, PRIMITIVES, PROCESSORS, arrange_passes, name_of
from graphcov.graph.tensors import Draw, Leaf, TensorType


@dataclass(frozen=True)
class Example:
    """`before` are the passes that prepare the graph."""

    graph: Graph
    before: tuple[str, ...] = ()


def on(grow, *shapes, before=(), dtype="float32"):
    """`grow` gets a builder and an input of each shape."""
    builder = GraphBuilder()
    grow(builder, *(builder.input(shape, dtype) for shape in shapes))
    return Example(builder.build(), tuple(before))


def chain(*steps, shape=(4, 6), before=()):
    """A step is an operator, or an operator and its attributes."""

    def grow(builder, x):
        for step in steps:
            op, attributes = (step, {}) if isinstance(step, str) else step
            x = builder.apply(op, x, **attributes)

    return on(grow, shape, before=before)


def convolve(builder, x, window=1, **attributes):
    kernel = builder.parameter([2, x.shape[1], window, window])
    return builder.apply("nn.conv2d", x, kernel, **attributes)


def normalise(builder, x):
    vectors = [builder.parameter([x.shape[1]], draw=Draw(0.5, 2)) for _ in range(4)]
    return builder.apply("nn.batch_norm", x, *vectors, axis=1)


def scale(builder, x):
    return builder.apply("multiply", x, builder.parameter([2, 1, 1], draw=Draw(0.5, 2)))


def twice(op):
    return lambda builder, x, *others: [builder.apply(op, x, other) for other in others]


def layer(builder, x, weights):
    product = builder.apply("matmul", x, builder.apply("tanh", weights))
    builder.apply("sin", builder.apply("add", product, builder.parameter([3], x.dtype)))


def symbolic(builder):
    x = builder.leaf(Leaf(TensorType((4, 6)), symbols=("n", None)), constant=False)
    layer(builder, x, builder.input([6, 3]))


def product_of_taken(builder, x, table):
    indices = builder.input([3], "int32", draw=Draw(0, 5))
    builder.apply("matmul", x, builder.apply("take", table, indices, axis=1))


def joined_transposes(builder, x, *weights):
    turned = [builder.apply("permute_dims", each) for each in weights]
    builder.apply("matmul", x, builder.apply("concat", *turned, axis=1))


def dead_code():
    builder = GraphBuilder()
    x = builder.input([4])
    builder.apply("exp", x)
    return Example(builder.build([builder.apply("sin", x)]))


def shared_cast(builder, x):
    wide = builder.apply("astype", x, dtype="int32")
    builder.apply("add", builder.apply("expand_dims", wide, axis=[0]), builder.apply("abs", wide))


IMAGE = (1, 2, 3, 3)
LAYER = on(layer, (4, 6), (6, 3))
ELEMENTWISE = chain("exp", "sin")
CONVOLUTION = on(convolve, IMAGE)
NORM = on(normalise, (3, 2))
SOFTMAX = chain("nn.softmax")
PRODUCT = on(lambda b, x, y: b.apply("matmul", x, y), (4, 6), (6, 3))
RESHAPES = chain(("reshape", {"shape": [3, 8]}), ("reshape", {"shape": [2, 12]}), "exp")
CALL = chain("exp", "call")
FUSED = ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps")
BOTH = {
    "EliminateCommonSubexpr": on(
        lambda b, x: b.apply("add", b.apply("exp", x), b.apply("exp", x)), [4]
    ),
    "FoldConstant": on(lambda b, x: b.apply("add", x, b.apply("exp", b.parameter([4]))), [4]),
    "ConvertLayout": CONVOLUTION,
}
RELAX = {
    **BOTH,
    "AdjustMatmulOrder": on(
        lambda b, x, y, z: b.apply("matmul", b.apply("matmul", x, y), z), (8, 2), (2, 8), (8, 1)
    ),
    "AnnotateTIROpPattern": chain("exp", before=FUSED[:1]),
    "CanonicalizeBindings": chain("tuple", "exp"),
    "CombineParallelMatmul": on(twice("matmul"), (2, 3), (3, 2), (3, 4)),
    "ConvertToDataflow": chain("exp", "sin", before=["ToNonDataflow"]),
    "DataflowUseInplaceCalls": on(lambda b, x: b.apply("add", b.apply("exp", x), x), [4]),
    "DeadCodeElimination": dead_code(),
    "DecomposeOpsForInference": NORM,
    "ExpandMatmulOfSum": on(
        lambda b, x, y, z: b.apply("matmul", x, b.apply("add", y, z)), (2, 3), (3, 2), (3, 2)
    ),
    "ExpandTupleArguments": chain("exp", ("call", {"kind": "tuple"})),
    "FoldBatchnormToConv2D": on(lambda b, x: normalise(b, convolve(b, x)), IMAGE),
    "FuseOps": chain("exp", "sin", before=FUSED[:2]),
    "FuseOpsByPattern": on(lambda b, x: b.apply("tanh", b.apply("add", x, x)), [4]),
    "FuseTIR": chain("exp", "sin", before=FUSED),
    "FuseTransposeMatmul": on(
        lambda b, x, y: b.apply("matmul", x, b.apply("permute_dims", y)), (2, 3), (4, 3)
    ),
    "InlinePrivateFunctions": CALL,
    "LegalizeOps": ELEMENTWISE,
    "RemoveRedundantReshape": RESHAPES,
    "RemoveUnusedOutputs": on(
        lambda b, x: b.apply("call", b.apply("exp", x), b.apply("sin", x)), [4]
    ),
    "RemoveUnusedParameters": chain("exp", ("call", {"kind": "spare"})),
    "ReorderPermuteDimsAfterConcat": on(joined_transposes, (2, 3), (2, 3), (4, 3)),
    "ReorderTakeAfterMatmul": on(product_of_taken, (2, 4), (4, 5)),
    "RewriteCall": on(lambda b, x: b.apply("add", x, b.parameter([4])), [4]),
    "RewriteByExample": on(lambda b, x, y: b.apply("add", x, y), [4], [4]),
    "ToNonDataflow": ELEMENTWISE,
    "TopologicalSort order=breadth-first": on(
        lambda b, x, y: [b.apply("sin", b.apply("exp", each)) for each in (x, y)], [4], [4]
    ),
    **dict.fromkeys(
        ("LiftTransformParams", "BundleModelParams", "BindParams", "ToMixedPrecision"), LAYER
    ),
    "BindSymbolicVars": on(symbolic),
    "Gradient": on(layer, (4, 6), (6, 3), dtype="float64"),
}
RELAY = {
    **BOTH,
    "BackwardFoldScaleAxis": on(lambda b, x: scale(b, convolve(b, x)), IMAGE),
    "CanonicalizeCast": on(shared_cast, [4], dtype="int8"),
    "CanonicalizeOps": on(lambda b, x, y: b.apply("nn.bias_add", x, y), (2, 3), [3]),
    "CombineParallelBatchMatmul": on(
        twice("matmul"), *[(2, 2, 2)] * 4, before=["EliminateCommonSubexpr"]
    ),
    "CombineParallelConv2D": on(lambda b, x: [convolve(b, x) for _ in range(3)], IMAGE),
    "CombineParallelDense": on(twice("nn.dense"), *[(2, 3)] * 4),
    "FoldExplicitPadding": on(
        lambda b, x: convolve(b, b.apply("nn.pad", x, pad_width=[0, 0, 0, 0, 1, 1, 1, 1])), IMAGE
    ),
    "FoldScaleAxis": on(lambda b, x: scale(b, convolve(b, x)), IMAGE),
    "ForwardFoldScaleAxis": on(lambda b, x: convolve(b, scale(b, x)), IMAGE),
    "SimplifyExpr": RESHAPES,
    "SimplifyInference": NORM,
}
ON_KERNELS = {
    **{f"Schedule.{name}": SOFTMAX for name in PRIMITIVES},
    **dict.fromkeys(
        ("Schedule.cache_index", "Schedule.decompose_padding", "Schedule.reorder"),
        on(lambda b, x: convolve(b, x, 3, padding=1), IMAGE),
    ),
    **dict.fromkeys(
        ("Schedule.compute_inline", "Schedule.reverse_compute_inline", "Schedule.storage_align"),
        chain("exp", "sin", before=FUSED),
    ),
    "Schedule.merge": on(
        lambda b, x: b.apply("add", b.apply("sin", x), b.apply("cos", x)), (4, 6), before=FUSED
    ),
    "Schedule.fuse_reduction_epilogue": on(
        lambda b, x, y, z: b.apply("add", b.apply("matmul", x, y), z),
        *((4, 6), (6, 3), (4, 3)),
        before=FUSED,
    ),
    "Schedule.pad_einsum": on(lambda b, x, y: b.apply("matmul", x, y), (3, 5), (5, 3)),
    "MetaSchedule": PRODUCT,
    "MetaSchedule.Tuned": PRODUCT,
    "ReplayTraces": SOFTMAX,
    "AlterOpImpl": ELEMENTWISE,
    "ForceNarrowIndexToInt32": ELEMENTWISE,
    "DLight": SOFTMAX,
}
ON_CODE = {
    "CompileFunctions": ELEMENTWISE,
    "Config.disable_vectorize": chain("negative", before=["Schedule.vectorize"]),
    "Config.disable_cse_tir": SOFTMAX,
    "Config.disable_storage_rewrite": SOFTMAX,
    "Config.disable_assert": ELEMENTWISE,
    "Config.StmtSimplify": chain(("argmax", {"axis": 1}), shape=(8, 1), before=["MetaSchedule"]),
    "Config.UnrollLoop": ELEMENTWISE,
}
# These find nothing to act on in a CPU kernel, so they only have to reach TVM. The reasons here and
# below are model-labelled.
IDLE_SETTINGS = {
    "Config.LoopPartition": "it splits at conditions marked `likely`, and lowering marks none",
    "Config.HoistIfThenElse": "its option concerns the scopes of GPU threads",
    "Config.instrument_bound_checkers": "it needs bounds that only the old TE lowering attached",
    "Config.debug_keep_trivial_loop": "only the old TE lowering read it",
}
# These can change nothing that graphcov builds, so they only have to run.
IDLE = {
    "relax": {
        "LambdaLift": "`build` has lifted every closure, since the pipelines take none",
        "Normalize": "TVM's builder gives normal form",
        "NormalizeGlobalVar": "TVM's builder names each function after its symbol",
        "OptimizeLayoutTransform": "each of graphcov's adds an axis, so none undoes another",
    },
    "relay": {
        "DeadCodeElimination": "without `let`, an expression holds only what its result uses",
        "DynamicToStatic": "graphcov writes static operators",
        "RemoveUnusedFunctions": "graphcov writes only `main`",
    },
}
ROUND_TRIPS = {"relax": ("SaveAndLoad", "PrintAndParse"), "relay": ("SaveAndLoad",)}
CHANGING = {"relax": {**RELAX, **ON_KERNELS}, "oldest_relax": RELAX, "relay": RELAY}

# The script's own `main` runs. Its check must then refuse results that are off by one.
STILL_CHECKED = """
NOTES, given_check, given_transform = {"checked": False}, check, transform

def check(results, *others):
    given_check(results, *others)
    try:
        given_check({key: [x + x.dtype.type(1) for x in results[key]] for key in results}, *others)
    except Mismatch:
        NOTES["checked"] = True
"""
# Holds the module that is compiled against that of the script without the pass.
WATCH_MODULE = """
exec(%r, plain := {"__name__": "plain"})
same = getattr(tvm.ir, "structural_equal", None) or __import__("tvm_ffi").structural_equal

def transform(module):
    ran, old = [], module["main"]
    methods = {"run_after_pass": lambda _, module, info: ran.append(str(info.name))}
    recorder = tvm.ir.instrument.pass_instrument(type("Recorder", (), methods))()
    level = tvm.transform.PassContext.current().opt_level
    with tvm.transform.PassContext(level, instruments=[recorder]):
        module = given_transform(module)
    without = plain["transform"](plain["build"]())
    if "relay" in globals():
        without = relay.transform.InferType()(without)
    if "lower" in globals():  # lowering is not the work of the pass that needs it
        without = lower(without)
    kernels = lambda each: [f.body for f in each.functions.values() if "Prim" in type(f).__name__]
    NOTES.update(
        ran=ran,
        rebuilt=not module["main"].same_as(old),
        changed=not same(module, without),
        scheduled=any(
            not any(same(new, old, True) for old in kernels(without)) for new in kernels(module)
        ),
    )
    return module
"""
# Notes what TVM hands to LLVM, and the instructions that come back.
WATCH_CODE = """
generate = tvm.get_global_func("target.build.llvm")

def watch(module, target):
    code = generate(module, target)
    settings = tvm.transform.PassContext.current().config
    NOTES.update(code=module.script(), settings=list(map(str, settings.keys())))
    if %r:
        source = (getattr(code, "inspect_source", None) or code.get_source)("asm")
        NOTES["instructions"] = re.findall(r"^\\t([a-z]\\w+)", source, re.MULTILINE)
    return code

import re
(getattr(tvm, "register_global_func", None) or tvm.register_func)("target.build.llvm", watch, True)
"""


def script_of(runner, example, *passes):
    case = Case(example.graph, passes=arrange_passes([*example.before, *passes], example.graph))
    return runner.script(case, pipeline=runner.compiler.compilation.pipelines[-1])


def notes_of(runner, source, watch):
    outcome = runner.pool.run(source + STILL_CHECKED + watch)
    assert outcome.verdict == "ok", outcome.log
    assert outcome.notes["checked"]
    return outcome.notes


def effect_on_module(runner, example, name):
    watch = WATCH_MODULE % script_of(runner, example)
    return notes_of(runner, script_of(runner, example, name), watch)


def code_of(runner, example, *passes, with_instructions=False):
    return notes_of(runner, script_of(runner, example, *passes), WATCH_CODE % with_instructions)


def pairs(table):
    return [(tvm, name) for tvm in CHANGING for name in table[tvm.removeprefix("oldest_")]]


@pytest.mark.parametrize("frontend", ["relax", "relay"])
def test_every_pass_is_tried_here(frontend):
    tried = [*CHANGING[frontend], *IDLE[frontend], *ROUND_TRIPS[frontend], "Processor"]
    tried += (
        [*ON_CODE, *IDLE_SETTINGS, "ParseWhileLowering", "MutateInPython"]
        if frontend == "relax"
        else ()
    )
    names = [name for name, entry in PASSES.items() if frontend in entry.frontends]
    names = [name for name in names if "cpu" in PASSES[name].devices]  # see test_gpu_kernels.py
    assert sorted(map(name_of, tried)) == sorted(names)


@pytest.mark.parametrize(("tvm", "name"), [(tvm, n) for tvm in CHANGING for n in CHANGING[tvm]])
def test_a_pass_changes_the_module(request, tvm, name):
    prefix = "" if name == "ToMixedPrecision" else "quick_"
    runner = request.getfixturevalue(f"{prefix}{tvm}_runner")
    notes = effect_on_module(runner, CHANGING[tvm][name], name)
    # Every kernel that a schedule was tried on is marked, so only its body tells.
    assert notes["scheduled" if name in ON_KERNELS else "changed"]


@pytest.mark.parametrize(("tvm", "name"), pairs(IDLE))
def test_a_pass_with_nothing_to_change_runs(request, tvm, name):
    notes = effect_on_module(request.getfixturevalue(f"quick_{tvm}_runner"), ELEMENTWISE, name)
    assert name in notes["ran"]


@pytest.mark.parametrize(("tvm", "name"), pairs(ROUND_TRIPS))
def test_a_round_trip_gives_an_equal_copy(request, tvm, name):
    notes = effect_on_module(request.getfixturevalue(f"quick_{tvm}_runner"), ELEMENTWISE, name)
    assert notes["rebuilt"] and not notes["changed"]


@pytest.mark.parametrize("tvm", ["relax", "oldest_relax"])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("ParseWhileLowering", "tvm.script.from_source"),
        ("MutateInPython", "relax.PyExprMutator.visit_expr_post_order"),
    ],
)
def test_a_pass_that_only_reads_does_so(request, tvm, name, function):
    watch = f"""
given = {function}

def watched(*arguments, **keywords):
    NOTES["called"] = True
    return given(*arguments, **keywords)

{function} = watched
"""
    runner = request.getfixturevalue(f"quick_{tvm}_runner")
    assert notes_of(runner, script_of(runner, ELEMENTWISE, name), watch)["called"]


@pytest.mark.parametrize("tvm", ["relax", "oldest_relax"])
@pytest.mark.parametrize("name", ON_CODE)
def test_a_setting_changes_the_code(request, tvm, name):
    runner, example = request.getfixturevalue(f"quick_{tvm}_runner"), ON_CODE[name]
    assert code_of(runner, example, name)["code"] != code_of(runner, example)["code"]


@pytest.mark.parametrize("tvm", ["relax", "oldest_relax"])
def test_the_settings_with_nothing_to_change_reach_tvm(request, tvm):
    notes = code_of(request.getfixturevalue(f"quick_{tvm}_runner"), ELEMENTWISE, *IDLE_SETTINGS)
    assert {f"Config.{key.partition('.')[2]}" for key in notes["settings"]} == set(IDLE_SETTINGS)


@pytest.mark.parametrize("tvm", CHANGING)
def test_each_processor_gets_its_own_instructions(request, tvm):
    runner = request.getfixturevalue(f"{tvm}_runner")
    example = on(lambda b, x: b.apply("floor", x), [64])
    choices = [(), *((f"Processor name={name}",) for name in PROCESSORS)]
    # A machine offers only the processors whose code it can run.
    choices = [each for each in choices if runner.supports(Case(example.graph, passes=each))]
    if not choices[1:]:
        pytest.skip("needs an x86-64 processor")
    codes = [code_of(runner, example, *each, with_instructions=True) for each in choices]
    assert len({tuple(code["instructions"]) for code in codes}) == len(choices)
