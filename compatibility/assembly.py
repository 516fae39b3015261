"""The first release's way from a config to a runner, by way of a TVM's installation."""

from collections.abc import Callable
from pathlib import Path

from ..compilers.tvm import Tvm
from ..compilers.tvm.installation import Installation
from ..conf.schema import Config
from ..coverage.protocol import Meter
from ..experiments.configuration import assembly
from .running import Runner

__all__ = []  # internal


def find_tvm(config: Config) -> Installation:
    compiler = assembly.find_compiler(config)
    assert isinstance(compiler, Tvm), "use graphcov.api for other compilers"
    return compiler.installation


def create_runner(
    config: Config, tvm: Installation, *, meter: Meter | None = None, workers: int | None = None
) -> Runner:
    compilation = tvm.compilation(
        config.frontend,
        levels=config.levels,
        disabled_passes=config.disabled_passes,
        target=config.tvm.target,
        llvm_level=config.llvm_level,
    )
    sandbox, workers = assembly.create_sandbox(config), workers or assembly.count_workers(config)
    return Runner(tvm, compilation, sandbox, workers=workers, meter=meter)


def open_meter(
    config: Config, tvm: Installation, work_folder: Path, notify: Callable[[str], None]
) -> Meter:
    return assembly.open_meter(config, Tvm.of(tvm, tvm.compilation()), work_folder, notify)
