"""The script that runs one model with ONNX Runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import Template

from ...frontends.onnx.models.source import Program, model_script
from ...frontends.writing.script import Script, indented
from ...frontends.writing.source import UnsupportedError, literal
from ...graph.passes import PASSES, SESSION, parse_pass

__all__ = []  # internal

LEVELS = {
    "off": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "layout": "ORT_ENABLE_LAYOUT",
    "all": "ORT_ENABLE_ALL",
}
TEMPLATE = Template("""\
class OnlyWhenOptimised(Exception):
    pass


def compute(path, pipeline, monitor):
    monitor.stage("compile", pipeline)
    options = session_options(LEVELS[pipeline])
$opening
    monitor.stage("run", pipeline)
    with poisoned_memory():
$running


def run(pipeline, monitor):
    with tempfile.TemporaryDirectory() as folder:
        try:
            return flattened(compute(write_model(FILES, folder), pipeline, monitor))
        except Exception as error:
            if pipeline == "off":
                raise
            raise OnlyWhenOptimised(error) from error
""")
SETUP = 'import os\n\nos.environ["ORT_DISABLE_TELEMETRY"] = "1"\n\n'
OPEN = "session = onnxruntime.InferenceSession(path, options, disabled_optimizers=DISABLED_PASSES)"


def _entry(key: str) -> str:
    return f"options.add_session_config_entry({key!r}, '1')"


# None of these may change a result.
SETTINGS = {
    **{
        f"Session.{name}": _entry(f"session.{name}")
        for name in (
            *("disable_prepacking", "disable_aot_function_inlining", "disable_double_qdq_remover"),
            *("disable_quant_qdq", "qdqisint8allowed", "x64quantprecision"),
            "use_device_allocator_for_initializers",
        )
    },
    "Session.Threads": "options.intra_op_num_threads = {count}",
    "Session.Parallel": "options.execution_mode = onnxruntime.ExecutionMode.ORT_PARALLEL\n"
    "options.inter_op_num_threads = 2",
    "Session.PriorityOrder": "options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED",
    "Session.NoArena": "options.enable_cpu_mem_arena = options.enable_mem_pattern = False",
    "Session.NoReuse": "options.enable_mem_reuse = False",
    "Session.Deterministic": "options.use_deterministic_compute = True",
    "Session.Profile": "options.enable_profiling, options.profile_file_prefix = True, path",
    "Session.SaveAndLoad": "options.optimized_model_filepath = saved = path + '.' + {format}",
}
RELOAD = "session = onnxruntime.InferenceSession(saved, session_options('ORT_DISABLE_ALL'))"


def setting_lines(chosen: Mapping[str, Mapping[str, object]]) -> list[str]:
    """`chosen` has the options of each pass."""
    return [
        SETTINGS[name].format(**{key: literal(value) for key, value in options.items()})
        for name, options in chosen.items()
        if name in SETTINGS
    ]


def runtime_script(
    program: Program, passes: Sequence[str], pipelines: Sequence[str], disabled: Sequence[str]
) -> Script:
    chosen = dict(map(parse_pass, passes))
    if foreign := [name for name in chosen if PASSES[name].frontends != SESSION]:
        raise UnsupportedError(f"ONNX Runtime has no pass {foreign[0]}")
    opening = setting_lines(chosen)
    opening += [OPEN, RELOAD] if "Session.SaveAndLoad" in chosen else [OPEN]
    # From its second run on, a session plans its memory by what the first one took.
    running = ["run_session(session, INPUTS)"] * ("Session.RunTwice" in chosen)
    running.append("return run_session(session, INPUTS)")
    code = TEMPLATE.substitute(opening=indented(opening), running=indented([indented(running)]))
    constants = {"LEVELS": {name: LEVELS[name] for name in pipelines}, "DISABLED_PASSES": disabled}
    return replace(model_script(program, code, pipelines, constants=constants), setup=SETUP)
