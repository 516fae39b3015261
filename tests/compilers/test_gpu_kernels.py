"""Faults planted in generated kernels are caught, and blamed on the right party."""

from dataclasses import replace

import numpy as np
import pytest

from graphcov.compilers.tvm import Tvm
from graphcov.generators.guided.generator import GuidedGenerator
from graphcov.generators.guided.gpu_motifs import GPU_MOTIFS
from graphcov.generators.guided.pass_lists import GENERAL_SCHEDULES
from graphcov.generators.protocol import Conditions
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case, Route
from graphcov.graph.passes import GPU_RULES, PASSES, name_of
from graphcov.runner.cases import Runner

# TVM hands each kernel's source to this callback before anything else sees it.
PLANTING = """
import re

def plant(source, target):
    return re.sub({old!r}, {new!r}, source) if {condition} else source

tvm.register_global_func("tvm_callback_{kind}_postproc", plant, override=True)
"""
SUM = r"\] \+ "


def one(op, *shapes, passes=(), **attrs):
    builder = GraphBuilder()
    builder.apply(op, *map(builder.input, shapes), **attrs)
    return Case(builder.build(), passes=passes)


ADDITION, ROW_SUM = one("add", [40], [40]), one("sum", [2, 64], axis=[1])


def planted(runner, case, old, new, condition="True", kind="opencl"):
    script = runner.write(case)
    fault = PLANTING.format(old=old, new=new, condition=condition, kind=kind)
    return runner.pool.run_script(replace(script, body=script.body + fault))


@pytest.fixture(scope="module")
def sanitized(oclgrind):
    with Runner(Tvm(target="opencl", sanitizer="oclgrind")) as runner:
        yield runner


def test_a_wrong_value_is_confirmed_by_another_emulator(opencl_runner, oclgrind):
    outcome = planted(opencl_runner, ADDITION, SUM, "] - ")
    assert (outcome.verdict, outcome.difference) == ("mismatch", "value"), outcome.log
    assert outcome.message.endswith("Confirmed: PoCL and Oclgrind are both wrong")


def test_where_oclgrind_cannot_run_pocl_confirms_without_optimisation(opencl_runner):
    script = opencl_runner.write(ADDITION)
    fault = PLANTING.format(old=SUM, new="] - ", condition=True, kind="opencl")
    hiding = "find = driver_of\ndriver_of = lambda x, **k: find(x, **k) if 'PoCL' in x else None"
    outcome = opencl_runner.pool.run_script(replace(script, body=script.body + fault + hiding))
    assert outcome.message.endswith("PoCL and PoCL without optimisation are both wrong")


def test_what_one_emulator_alone_gets_wrong_is_not_tvms_fault(opencl_runner):
    outcome = planted(opencl_runner, ADDITION, SUM, "] - ", "EMULATORS[0] == 'PoCL'")
    assert outcome.verdict == "ok" and "PoCL alone gives wrong values" in outcome.message


def test_uninitialised_memory_is_not_blamed_on_the_emulator(opencl_runner, oclgrind):
    """Oclgrind's starts as zeros, and PoCL's holds what the last group of threads left."""
    stale = r"__local float s[1024]; int t = get_local_id(0); float old = s[t]; s[t] = old + 1;"
    fault = rf"{stale} barrier(CLK_LOCAL_MEM_FENCE); \1 = old + s[t ^ 1] - 1 +"
    outcome = planted(opencl_runner, one("add", [512], [512]), r"(T_add\w*\[.*?\]) =", fault)
    assert outcome.verdict == "mismatch" and "uninitialized value" in outcome.message


def test_half_precision_runs_and_is_checked(opencl_runner):
    if ".libs" in str(opencl_runner.compiler.tools.pocl):
        pytest.skip("needs a newer PoCL than the extra's")
    builder = GraphBuilder()
    x = builder.apply("add", builder.input([4, 8], "float16"), builder.input([4, 8], "float16"))
    builder.apply("nn.softmax", builder.apply("matmul", x, builder.input([8, 4], "float16")))
    outcome = opencl_runner.run(case := Case(builder.build()))
    assert (outcome.verdict, outcome.checked) == ("ok", 1), outcome.message
    assert planted(opencl_runner, case, SUM, "] - ").verdict == "mismatch"


def test_a_kernel_that_writes_nothing_is_wrong(opencl_runner):
    assert planted(opencl_runner, ADDITION, "< 40", "< 39").verdict == "mismatch"


@pytest.mark.parametrize(
    ("case", "old", "new", "fault"),
    [
        (ROW_SUM, r"barrier\(CLK_LOCAL_MEM_FENCE\);", "", "data race in local memory"),
        (ADDITION, r"(T_add\w*)\[.*?\] =", r"\1[0] =", "write-write data race in global memory"),
        (ADDITION, "< 40", "< 41", "invalid read in global memory"),
        (ADDITION, r"(T_add\w*)\[", r"\1[1 + ", "invalid write in global memory"),
    ],
)
def test_oclgrind_finds_races_and_accesses_out_of_bounds(sanitized, case, old, new, fault):
    assert sanitized.run(case).verdict == "ok"
    outcome = planted(sanitized, case, old, new)
    assert (outcome.verdict, outcome.stage) == ("error", "kernels"), outcome.log
    assert fault in outcome.headline


def test_the_sanitizer_needs_opencl(graphcov, oclgrind):
    assert "tvm.target=opencl" in graphcov.refuses(
        "run", "generator=dag", "sanitizer=oclgrind", "tvm.target=cuda"
    )


@pytest.mark.parametrize(("kind", "compiler"), [("opencl", "OpenCL C"), ("cuda", "NVRTC")])
def test_source_that_does_not_compile_is_a_finding(relax_runner, opencl_runner, kind, compiler):
    case = replace(ADDITION, route=Route(target=kind))
    outcome = planted(relax_runner, case, SUM, "] + nonsense + ", kind=kind)
    assert (outcome.verdict, outcome.stage) == ("error", "source"), outcome.log
    assert compiler in outcome.headline and "nonsense" in outcome.headline


def product(rows, *, is_symbolic=False):
    builder = GraphBuilder()
    x = builder.input([1, rows, 128])
    x = builder.apply("match_cast", x, symbols=[None, "n", None]) if is_symbolic else x
    builder.apply("matmul", x, builder.apply("permute_dims", builder.input([32, 128])))
    return Case(builder.build(), passes=("FuseTransposeMatmul",))


SHARED_SEEDS = (0, 3, 4)  # one for each way to fetch a tile
SCHEDULED = {
    "DLight.Matmul": one("matmul", [33, 17], [17, 31]),
    "DLight.GEMV": product(1),
    "DLight.LowBatchGEMV": product(3, is_symbolic=True),
    "DLight.Reduction": ROW_SUM,
    "DLight.GeneralReduction": one("nn.softmax", [2, 65]),
    "DLight.Transpose": one("permute_dims", [32, 64]),
    "DLight.Fallback": ADDITION,
    "BindThreads seed=1": ROW_SUM,
    "DefaultGPUSchedule": ROW_SUM,
    **{
        f"StageThroughShared seed={seed}": one("matmul", [17, 23], [23, 7]) for seed in SHARED_SEEDS
    },
    "MetaSchedule.Tuned seed=2": one("matmul", [32, 16], [16, 32]),
    "MetaSchedule seed=1": one("matmul", [32, 16], [16, 32]),
}


@pytest.mark.parametrize("name", SCHEDULED)
def test_a_gpu_schedule_applies_and_is_right(opencl_runner, relax_runner, name):
    case = replace(SCHEDULED[name], passes=(*SCHEDULED[name].passes, name))
    outcome = opencl_runner.run(case)
    assert (outcome.verdict, outcome.checked) == ("ok", 1), outcome.message
    assert (name_of(name) in relax_runner.compiler.passes()) == name.startswith("MetaSchedule")


SETTINGS = (
    "Config.merge_static_smem",
    "Config.use_async_copy",
    "Config.use_cuda_graph",
    "Config.ldg32",
)


def test_every_pass_for_gpus_is_tried_here():
    names = {name for name, entry in PASSES.items() if "cpu" not in entry.devices}
    assert names <= {*map(name_of, SCHEDULED), *SETTINGS}


def test_tvm_takes_the_settings_for_cuda(relax_runner, opencl_runner):
    case = replace(ADDITION, passes=SETTINGS, route=Route(target="cuda"))
    assert relax_runner.run(case).verdict == "ok"
    for name in SETTINGS[1:]:
        outcome = opencl_runner.run(replace(case, passes=(name,)))
        assert f"no pass {name} for opencl" in outcome.message


def test_guided_aims_at_a_gpus_schedules(opencl_runner):
    generator, passes = GuidedGenerator(feedback=False), opencl_runner.compiler.passes()
    generator.prepare(Conditions(passes, is_gpu=True))
    cases = [generator.next_case(np.random.default_rng(seed)) for seed in range(150)]
    named = {name_of(each) for case in cases for each in case.passes}
    assert named >= {"BindThreads", "MetaSchedule", "DLight.Matmul", "DLight.GEMV"}
    suggested = {name for each in GPU_MOTIFS.values() for name in each.passes}
    assert {*suggested, *GENERAL_SCHEDULES} >= {f"DLight.{each}" for each in GPU_RULES}
    assert not any(name.startswith("Schedule.") for name in named)
    assert all(any(f"motif {name}" in case.origin for case in cases) for name in GPU_MOTIFS)
    sizes = {size for case in cases for each in case.graph.types.values() for size in each.shape}
    assert sizes >= {31, 32, 33, 255, 256, 257, 1025}
