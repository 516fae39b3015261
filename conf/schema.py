"""The type, the default and the roles of every key. docs/configuration.md explains them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING, OmegaConf

from .keys import Key, KeyTable, Role, key

METERS = ("auto", "gcov", "blocks", "python", "none")
# These choose a file, and are no keys themselves.
PRESET_GROUPS = ("experiment", "contender", "cluster")
GROUPS = ("generator", "compiler", "tvm", "coverage", *PRESET_GROUPS)

# What the system's timers and limits, and the tables of a report, can hold.
MOST_SECONDS, MOST_MINUTES, MOST_MEGABYTES, MOST_COUNT = 10**9, 10**8, 10**12, 10**18
MOST_WORKERS, MOST_SEED = 4096, 2**128

_LIMIT = Role.POSITIVE | Role.ADJUSTABLE
_INSTALLATION = Role.PATH | Role.ADJUSTABLE | Role.WITH_COMPILER
_INTERPRETER = _INSTALLATION | Role.INTERPRETER
_HOW_COMPILED = Role.PROTOCOL | Role.REPLAYED


@dataclass
class TvmConfig:
    python: str | None = key(None, _INTERPRETER, argument="python")
    root: str | None = key(None, _INTERPRETER, argument="root")
    target: Any = key(None, Role.PROTOCOL | Role.WITH_COMPILER, argument="target")


@dataclass
class CoverageConfig:
    meter: str = "auto"
    build: str | None = key(None, _INSTALLATION, argument="build_folder")
    engine: str = key("incremental", choices=("incremental", "gcovr"))
    include: list[str] = key([], Role.TEXTS)
    exclude: list[str] = key([], Role.TEXTS)
    gcov: str | None = key(None, Role.PATH | Role.PROGRAM | Role.ADJUSTABLE)
    html: bool = False
    python_lines: str = key("auto", choices=("auto", "all", "none"))


@dataclass
class SandboxConfig:
    memory_mb: int = key(4096, _LIMIT | Role.REPLAYED, most=MOST_MEGABYTES)
    scratch_mb: int = key(512, _LIMIT | Role.REPLAYED, most=MOST_MEGABYTES)
    namespaces: bool = key(True, Role.ADJUSTABLE)


@dataclass
class FindingsConfig:
    known: str | None = key(None, Role.PATH | Role.ADJUSTABLE)
    reduce_seconds: float = key(30.0, Role.NOT_NEGATIVE | Role.ADJUSTABLE)
    backlog: int = key(16, _LIMIT, most=MOST_COUNT)
    share: float | None = key(None, _LIMIT, most=1)
    fixed_in: str | None = key(None, Role.TEXT | Role.ADJUSTABLE)


@dataclass
class LeaksConfig:
    every: int = key(1, Role.POSITIVE)
    suppressions: str | None = key(None, Role.PATH | Role.REPLAYED)
    library: str | None = key(None, Role.PATH | Role.PROGRAM | Role.ADJUSTABLE)


@dataclass
class Config:
    generator: dict[str, Any] = key(
        MISSING,
        members={
            "_target_": Key(Role.VARIANT | Role.PROGRAM),
            "path": Key(Role.VARIANT | Role.PATH | Role.CHANGEABLE),
            "corpus": Key(Role.VARIANT | Role.PATH),
            "seeds": Key(Role.VARIANT | Role.TEXTS),
            "*": Key(Role.VARIANT),
        },
    )
    model: str | None = key(None, Role.PATH | Role.VARIANT)
    label: str | None = key(None, Role.TEXT)
    ops: Any = key(None, Role.VARIANT)
    focus: Any = key(None, Role.VARIANT | Role.TEXTS)
    limit: int = key(2000, _LIMIT, most=MOST_COUNT)
    step: int = key(200, Role.POSITIVE, most=MOST_COUNT)
    cases: int | None = key(None, _LIMIT, most=MOST_COUNT)
    minutes: float | None = key(None, _LIMIT, most=MOST_MINUTES)
    seed: int = key(0, Role.NOT_NEGATIVE, most=MOST_SEED)
    workers: int | None = key(None, _LIMIT, most=MOST_WORKERS)
    timeout: float = key(
        60.0, Role.POSITIVE | Role.CHANGEABLE | Role.REPLAYED | Role.VARIANT, most=MOST_SECONDS
    )
    count_timeouts: bool = key(True, Role.PROTOCOL)
    out: str | None = key(None, Role.PATH | Role.SAME_TRIAL)
    verbose: bool = key(False, Role.ADJUSTABLE)
    fail_on_findings: Any = key(False, Role.ADJUSTABLE)
    frontend: str = key(
        "auto",
        Role.PROTOCOL | Role.WITH_COMPILER,
        choices=("auto", "relay", "relax", "onnx", "torch", "all"),
        argument="frontend",
    )
    protocol: str = key("stock", Role.PROTOCOL, choices=("stock", "passes", "none"))
    inputs: str = key("case", Role.PROTOCOL, choices=("case", "unit"))
    levels: list[int] = key([0, 1, 2, 3, 4], _HOW_COMPILED, choices=range(5), argument="levels")
    llvm_level: int | None = key(None, _HOW_COMPILED, choices=range(4), argument="llvm_level")
    disabled_passes: list[str] | None = key(
        None, _HOW_COMPILED | Role.TEXTS, argument="disabled_passes"
    )
    sanitizer: str = key("none", _HOW_COMPILED, choices=("none", "lsan", "oclgrind"))
    tvm: TvmConfig = field(default_factory=TvmConfig)
    coverage: CoverageConfig = field(default_factory=CoverageConfig)
    sandbox: SandboxConfig = field(default_factory=SandboxConfig)
    findings: FindingsConfig = field(default_factory=FindingsConfig)
    leaks: LeaksConfig = field(default_factory=LeaksConfig)
    # A run that recorded no compiler had this one.
    compiler: dict[str, Any] = key(
        {"_target_": "graphcov.compilers.tvm.Tvm", "python": None, "version": None},
        members={
            "_target_": Key(Role.PROGRAM),
            "python": Key(_INTERPRETER, argument="python"),
            "version": Key(Role.TEXT | Role.CHANGEABLE | Role.PROTOCOL),
            "*": Key(Role.VARIANT),
        },
    )


KEYS = KeyTable(Config)


def _by_class(target: str | None, values: Any) -> Any:
    """A preset's value for the class that `target` names."""
    if (name := str(target).rpartition(".")[2]) not in values:
        raise ValueError(f"the preset has no value for {name}; give one")
    return values[name]


def register() -> None:
    store = ConfigStore.instance()
    store.store(name="schema", node=Config)
    for meter in METERS:
        store.store(group="coverage", name=meter, node=CoverageConfig(meter=meter))
    OmegaConf.register_new_resolver(
        "either", lambda one, other: str(Path(one or other).expanduser()), replace=True
    )
    OmegaConf.register_new_resolver("by_class", _by_class, replace=True)
