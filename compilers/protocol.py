"""What graphcov needs from a compiler. docs/extending.md shows how to write one."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..coverage.protocol import Subject
from ..coverage.source_tree import SourceTree
from ..frontends.writing.aside import Aside
from ..frontends.writing.script import Part, Script
from ..frontends.writing.source import UnsupportedError
from ..graph.model import Case, Model, Route
from ..graph.values import Evaluated
from .blame import Blame, Inquiry, removable_culprit
from .choices import ChoiceRecording
from .errors import ErrorRules
from .interpreter import Interpreter
from .releases import Releases
from .short_form import ShortForm

__all__ = []  # internal


@dataclass(frozen=True, kw_only=True)
class Build:
    """What a probe found."""

    version: str
    package: Path  # the folder of its Python sources, which `coverage=python` measures
    libraries: tuple[Path, ...] = ()  # `coverage=blocks` measures the first
    tree: SourceTree = field(default_factory=SourceTree)
    modules: tuple[str, ...] = ()  # a fork server imports these once; they load the libraries
    preparation: str = ""  # source that it then runs, for what is too slow to do in each case
    measured: tuple[str, ...] = ()  # if not all of `package` is the compiler: the paths that are
    importers: tuple[str, ...] = ()  # paths in `package` whose lines are counted beside the blocks
    is_slow: bool = False  # whether any case takes seconds, so that a generator should pack them
    is_gpu: bool = False  # whether its target is one, at which a generator may aim
    # The rest is only shown to people, or recorded.
    warnings: tuple[str, ...] = ()  # a run starts with these
    frontend: str = ""
    target: Any = None
    backend: str = ""  # the code generator, with its version
    runtime: str = ""  # the Python and the NumPy that it runs with
    versions: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A user's probe reads them from a process's output, as text.
        object.__setattr__(self, "package", Path(self.package))
        object.__setattr__(self, "libraries", tuple(map(Path, self.libraries)))


def version_key(name: str) -> str:
    """Under which run.json has the version of the compiler of this name."""
    return name.lower().replace(" ", "")


def frontend_title(frontend: str) -> str:
    return {"onnx": "ONNX", "torch": "PyTorch"}.get(frontend, frontend.title())


class Compiler(ABC):
    """A subclass needs a `name`, `probe` and `write_script`. It runs on the host.

    The constructor takes the keys under `compiler`. It must start no program, since a run folder
    is checked for strange ones only afterwards.
    """

    name: str
    errors = ErrorRules()
    python: str | None = None
    # The format, such as "onnx", in which it gets every case. Known before the probe.
    model_format: str = ""
    # Whether a failing script enters the pass that it has proved to be at fault.
    blames_passes: bool = False
    releases: Releases | None = None  # for `compiler.version` and `graphcov bisect`

    def __init__(self, *, python: str | None = None) -> None:
        self.python = python

    @abstractmethod
    def probe(self) -> Build:
        """Raises `InputError` if the compiler is missing, or cannot work as it was configured."""

    @abstractmethod
    def write_script(self, evaluated: Evaluated, pipeline: str = "") -> Script:
        """Runs every pipeline, or just the one named. May raise `UnsupportedError`."""

    def write_model_script(self, case: Case, aside: Aside, pipeline: str = "") -> Script:
        """Like `write_script`, for a case that has a model in place of a graph."""
        raise UnsupportedError(f"{self.title} takes no model file")

    @property
    def screens(self) -> bool:
        """Whether it has `write_part`."""
        return False

    def write_part(self, case: Case, pipeline: str | None = None) -> Part:
        """Takes the case through its optional passes. May raise `UnsupportedError`.

        A `pipeline` follows, as far as that is quick; "" stands for any. Nothing runs.
        """
        raise UnsupportedError(f"{self.title} screens no programs")

    def short_form(self) -> ShortForm:
        """What writes its short reproducers and tests."""
        return ShortForm()

    def model_of(self, evaluated: Evaluated) -> Model | None:
        """The model that `write_script` makes of a graph, if any, with its right values."""
        return None

    def routes(self) -> Sequence[Route]:
        """Those among which a run chooses for each case, if it was asked to mix them."""
        return ()

    def route_of(self, case: Case) -> Route:
        """The case's own, as far as the config leaves it open. A run records this in the case."""
        return Route()

    def along(self, route: Route) -> "Compiler":
        """The same compiler, for this frontend and target. May raise `UnsupportedError`."""
        return self

    def target_groups(self, stage: str) -> Sequence[tuple[str, str]]:
        """Names for the targets that a failure at this stage may concern, the widest first.

        Each comes with a target on which the failure must show too. The last is for its own.
        """
        return [("", "")]

    def removable_passes(self) -> Sequence[str]:
        """Those among which a failure's culprit is sought, in the order in which they run."""
        return ()

    def without_passes(self, names: Sequence[str]) -> Self:
        """The same compiler, with some of its `removable_passes` turned off."""
        raise NotImplementedError

    def blame(self, inquiry: Inquiry) -> Blame | None:
        """The pass at fault, as runs prove it. A subclass may add the IR before and after it."""
        if self.blames_passes:
            name = inquiry.failure.compiler_pass
            return Blame(name) if name else None
        name = removable_culprit(inquiry, self.removable_passes())
        return Blame(name, evidence="Without it, the failure goes away.") if name else None

    def passes(self) -> Sequence[str]:
        """The optional passes that a case may name."""
        return ()

    def sources_of(self, name: str) -> Sequence[str]:
        """The files of its source tree that hold this optional pass, for `focus`."""
        return ()

    def can_disable(self, name: str) -> bool:
        """Whether it has a pass of this name, for `disabled_passes`."""
        return True

    def describe(self) -> Sequence[tuple[str, str]]:
        """Labelled lines for `graphcov doctor`."""
        return [(self.name, f"{self.build.version} in {self.build.package}")]

    def choice_recording(self) -> ChoiceRecording | None:
        """With `None`, `graphcov diff` compares only verdicts."""
        return None

    def is_source_tree(self, folder: Path) -> bool:
        """Whether `graphcov diff` may take this folder for a build of the compiler."""
        return False

    @functools.cached_property
    def interpreter(self) -> Interpreter:
        return Interpreter.find(self.python)

    @functools.cached_property
    def build(self) -> Build:
        return self.probe()

    @property
    def title(self) -> str:
        return f"{self.name} {self.build.version}"

    @property
    def versions(self) -> dict[str, str]:
        """As run.json and finding.json record them."""
        return {version_key(self.name): self.build.version, **self.build.versions}

    @property
    def subject(self) -> Subject:
        """What the meters measure."""
        build, interpreter = self.build, self.interpreter
        return Subject(
            interpreter.python,
            build.package,
            build.libraries,
            interpreter.root,
            build.tree,
            build.importers,
            build.measured,
        )
