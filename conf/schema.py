"""The types and defaults of every key. docs/configuration.md explains them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING, OmegaConf

METERS = ("auto", "gcov", "blocks", "python", "none")


@dataclass
class TvmConfig:
    python: str | None = None
    root: str | None = None
    target: Any = None


@dataclass
class CoverageConfig:
    meter: str = "auto"
    build: str | None = None
    engine: str = "incremental"
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    gcov: str | None = None
    html: bool = False


@dataclass
class SandboxConfig:
    memory_mb: int = 4096
    scratch_mb: int = 512
    namespaces: bool = True


@dataclass
class FindingsConfig:
    known: str | None = None
    reduce_seconds: float = 30.0


@dataclass
class LeaksConfig:
    every: int = 1
    suppressions: str | None = None
    library: str | None = None


@dataclass
class Config:
    generator: dict[str, Any] = MISSING
    model: str | None = None
    label: str | None = None
    ops: Any = None
    focus: Any = None
    limit: int = 2000
    step: int = 200
    cases: int | None = None
    minutes: float | None = None
    seed: int = 0
    workers: int | None = None
    timeout: float = 60.0
    count_timeouts: bool = True
    out: str | None = None
    verbose: bool = False
    fail_on_findings: Any = False
    frontend: str = "auto"
    protocol: str = "stock"
    inputs: str = "case"
    levels: list[int] = field(default_factory=lambda: [0, 1, 2, 3, 4])
    llvm_level: int | None = None
    disabled_passes: list[str] | None = None
    sanitizer: str = "none"
    tvm: TvmConfig = field(default_factory=TvmConfig)
    coverage: CoverageConfig = field(default_factory=CoverageConfig)
    sandbox: SandboxConfig = field(default_factory=SandboxConfig)
    findings: FindingsConfig = field(default_factory=FindingsConfig)
    leaks: LeaksConfig = field(default_factory=LeaksConfig)


def register() -> None:
    store = ConfigStore.instance()
    store.store(name="schema", node=Config)
    for meter in METERS:
        store.store(group="coverage", name=meter, node=CoverageConfig(meter=meter))
    OmegaConf.register_new_resolver(
        "either", lambda one, other: str(Path(one or other).expanduser()), replace=True
    )
