import itertools
import os
import signal
from pathlib import Path

import hydra
import pytest
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import HydraContext, RunMode

from graphcov.experiments.configuration.composing import CONFIG_MODULE, compose_config
from graphcov.experiments.configuration.overrides import quote_paths
from graphcov.experiments.configuration.sweeper import Sweeper

SWEEP = ("run", "--multirun", "protocol=none", "out=sweep")
PRESETS = Path(__file__).parents[2] / "conf/experiment"


def trials(graphcov):
    return {
        path.parent.name: graphcov.state(path.parent)
        for path in graphcov.folder.glob("sweep/*/run.json")
    }


def test_running_again_skips_extends_and_adds_trials(graphcov):
    graphcov(*SWEEP, "generator=dag", "seed=2", "limit=100", "tvm.python=absent")
    (first,) = trials(graphcov)
    output, _ = graphcov(*SWEEP, "generator=dag", "seed=1,2", "limit=100", "tvm.python=absent")
    assert f"{first} is finished" in output
    graphcov(*SWEEP, "generator=dag", "seed=1,2", "limit=300", "tvm.python=absent")
    states = trials(graphcov).values()
    assert [(each["resumes"], each["vertices"] >= 300) for each in states] == [(1, True)] * 2
    assert len({each["diversity"]["edge"] for each in states}) == 2
    assert "2 trials, compared at 300" in (graphcov.folder / "sweep/report/index.html").read_text()


def test_a_failed_trial_does_not_stop_the_rest(graphcov):
    broken = "generator._target_=mine.Broken,mine.Chains"
    _, errors = graphcov(*SWEEP, "generator=custom", broken, "limit=6,9", status=2, tracebacks=2)
    assert "Trial 1 failed" in errors
    assert sorted(each["vertices"] for each in trials(graphcov).values()) == [0, 0, 6, 9]
    assert (graphcov.folder / "sweep/report/index.html").exists()


@pytest.mark.parametrize("flag", ["--multirun", "-m"])
def test_the_flag_may_stand_between_overrides(graphcov, flag):
    graphcov("run", "generator=dag", "protocol=none", flag, "seed=1,2", "limit=10", "out=sweep")
    assert sorted(each["config"]["seed"] for each in trials(graphcov).values()) == [1, 2]


def test_a_sweep_does_not_write_among_other_files(graphcov):
    assert "already used" in graphcov.refuses("run", "--multirun", "seed=1,2", "out=.")


def test_submitit_runs_trials_and_a_preempted_one_resumes(graphcov):
    command = (*SWEEP, "cluster=local", "generator=gencog", "seed=1,2", "limit=6000")
    process = graphcov.start(*command)
    graphcov.wait_for_cases(process, "sweep/gencog-seed1-*", 3)
    for each in graphcov.descendants(process.pid):
        if b"submitit.core._submit" in Path(f"/proc/{each}/cmdline").read_bytes():
            os.kill(each, signal.SIGUSR2)  # Slurm's warning
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    states = trials(graphcov)
    assert [(each["status"], each["vertices"] >= 6000) for each in states.values()] == [
        ("finished", True)
    ] * 2
    assert any(each["resumes"] for each in states.values())
    assert (graphcov.folder / "sweep/report/index.html").exists()


def configs_of(preset, **fixed):
    with hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        composed = hydra.compose("config", [f"experiment={preset}"], return_hydra_config=True)
    params = {**(composed.hydra.sweeper.params or {}), **fixed}
    parsed = OverridesParser.create().parse_overrides([f"{k}={v}" for k, v in params.items()])
    choices = [
        [f"{each.key_or_group}={value}" for value in each.sweep_string_iterator()]
        if each.is_sweep_override()
        else [each.input_line]
        for each in parsed
    ]
    return [compose_config([f"experiment={preset}", *each]) for each in itertools.product(*choices)]


@pytest.mark.parametrize("preset", sorted(path.stem for path in PRESETS.glob("*.yaml")))
def test_each_trial_of_a_preset_has_its_own_setting(preset):
    configs = configs_of(preset, seed=1)
    assert len(set(map(repr, configs))) == len(configs) > 0
    if preset in ("quick", "compare"):
        assert {config.protocol for config in configs} == {"stock"}


def test_the_papers_coverage_setup():
    configs = configs_of("paper_coverage")
    common = {
        (c.limit, c.step, c.inputs, c.count_timeouts, c.frontend, c.coverage.meter, c.seed)
        for c in configs
    }
    assert common == {(50_000, 1000, "unit", False, "relay", "gcov", 42)}
    assert [
        (c.generator["_target_"].split(".")[2], c.model, c.ops, c.timeout) for c in configs
    ] == [
        ("lemon", None, None, 600),
        ("muffin", "dag", None, 600),
        ("muffin", "template", None, 600),
        ("dag", "ws", "shared39", 60),
        ("dag", "rn", "shared39", 60),
        ("gencog", "uniform", "shared39", 60),
        ("gencog", "uniform", None, 60),
    ]


def options_of(graphcov):
    found = [dict(each["config"]["generator"]) for each in trials(graphcov).values()]
    return sorted(((each.pop("_target_").rpartition(".")[2], each) for each in found), key=repr)


def test_a_plugin_joins_the_baselines_and_moves_none_of_their_trials(graphcov):
    graphcov(*SWEEP, "generator=dag,gencog", "cases=1")
    baselines = set(trials(graphcov))
    plugin = "generator._target_=mine.Chains", "+generator.length=2,4"
    output, _ = graphcov(*SWEEP, "generator=custom,dag,gencog", *plugin, "cases=1")
    assert output.count("\nTrial ") == 4
    assert all(f"{name} is finished" in output for name in baselines)
    assert options_of(graphcov) == [
        ("Chains", {"length": 2}),
        ("Chains", {"length": 4}),
        ("GenCoG", {"vertices": 32, "rejection": None}),
        ("RandomDag", {"nodes": 32, "probability": 0.5}),
    ]


def planned(*arguments):
    """The overrides of each trial, as the command would launch them."""
    arguments = quote_paths(arguments)
    with hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
        config = loader.load_configuration("config", arguments, RunMode.MULTIRUN)
        sweeper = Sweeper(None, config.hydra.sweeper.params)
        sweeper.config, sweeper.hydra_context = config, HydraContext(loader, Callbacks())
        parsed = OverridesParser.create().parse_overrides([*sweeper._parse_config(), *arguments])
        (batch,) = sweeper.split_arguments(parsed, None)
    return [" ".join(each.lstrip("+") for each in trial) for trial in batch]


class Pooled:
    def __init__(self, pool="a", vertices=1):
        pass


POOLED = f"generator._target_={__name__}.Pooled"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            f"generator=custom,muffin {POOLED} +generator.pool=b",
            [f"generator=custom {POOLED} generator.pool=b", "generator=muffin"],
        ),
        (
            f"generator=custom,gencog,dag {POOLED} generator.vertices=8",
            [
                f"generator=custom {POOLED} generator.vertices=8",
                "generator=gencog generator.vertices=8",
                "generator=dag",
            ],
        ),
        (
            "generator=guided,dag generator.screen=0",
            ["generator=guided generator.screen=0", "generator=dag"],
        ),
        (
            "contender=guided,luo_ws generator.vertices=3",
            ["contender=guided generator.vertices=3", "contender=luo_ws"],
        ),
        (
            f"generator=guided {POOLED} seed=1,2",
            [f"generator=guided {POOLED} seed=1", f"generator=guided {POOLED} seed=2"],
        ),
        (
            "compiler=custom,tvm compiler._target_=a.B +compiler.fast=1 compiler.python=p",
            [
                "compiler=custom compiler._target_=a.B compiler.fast=1 compiler.python=p",
                "compiler=tvm compiler.python=p",
            ],
        ),
    ],
)
def test_an_option_goes_to_the_trials_that_take_it(command, expected):
    assert planned(*command.split()) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["experiment=quick", "generator._target_=mine.Chains"], "write generator=custom,dag,"),
        (
            ["-m", "generator=dag,gencog", "generator.nodez=3"],
            "(dag, gencog) takes generator.nodez",
        ),
    ],
)
def test_a_key_that_fits_no_trial_is_refused(graphcov, arguments, message):
    assert message in graphcov.refuses("run", *arguments)
