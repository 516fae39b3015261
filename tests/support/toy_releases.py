"""A small compiler with releases, which the real pip installs from a folder of wheels."""

import zipfile
from pathlib import Path

from graphcov.api import Build, Compiler, UnsupportedError, checked_script
from graphcov.compilers.releases import Releases

CHOICE = ("compiler=custom", "compiler._target_=toy_releases.Toy")
RIGHT = {name: f"np.{name}(x)" for name in ("abs", "tanh", "exp", "sin", "cos", "negative")}
# How each differs from that.
VERSIONS = {
    "1.0.0": {},
    "1.0.1": {"abs": "x - 9", "tanh": "x + 9", "exp": "1 // 0", "sin": "1 // 0", "cos": "{}['a']"},
    "1.1.0": None,  # it needs a package that is nowhere
    "1.2.0": {"tanh": "x + 9", "exp": "{}['b']", "sin": "refuse()"},
}
PACKAGE = """\
import numpy as np

def refuse():
    raise NotImplementedError("not any more")

def apply(name, x):
    return eval({functions!r}[name])
"""
PROGRAM = """\
import toycc

def run(pipeline, monitor):
    monitor.stage("run", pipeline)
    (x,) = INPUTS.values()
    for name in STEPS:
        x = toycc.apply(name, x)
    return [x]
"""


def write_wheels(folder):
    for version, faults in VERSIONS.items():
        about = f"toycc-{version}.dist-info"
        needs = "Requires-Dist: toycc-absent" if faults is None else "Requires-Dist: numpy"
        facts = ["Metadata-Version: 2.1", "Name: toycc", f"Version: {version}", needs, ""]
        files = {
            "toycc/__init__.py": PACKAGE.format(functions=RIGHT | (faults or {})),
            "toycc/version": version,
            f"{about}/METADATA": "\n".join(facts),
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{about}/RECORD": "",
        }
        with zipfile.ZipFile(folder / f"toycc-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)


class Toy(Compiler):
    name = "Toy"
    releases = Releases(distribution="toycc", oldest="1.0")

    def probe(self):
        package = next(Path(self.python).parents[1].glob("lib/*/site-packages/toycc"))
        return Build(version=(package / "version").read_text(), package=package, modules=("toycc",))

    def write_script(self, evaluated, pipeline=""):
        graph = evaluated.case.graph
        steps, last = [node.op for node in graph.nodes], list(graph.inputs)
        for node in graph.nodes:
            last = list(node.outputs) if list(node.inputs) == last else None
        if last != list(graph.outputs) or not RIGHT.keys() >= set(steps):
            raise UnsupportedError("it takes only chains")
        return checked_script(evaluated, PROGRAM, ["plain"], constants={"STEPS": steps})
