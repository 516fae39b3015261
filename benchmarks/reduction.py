"""Plants 20 faults in TVM, hits each with several 32-vertex graphs, and triages the failures.

python benchmarks/reduction.py [--graphs 3]
"""

import argparse
import itertools
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from plants import Plant, PlantedRunner

from graphcov.compilers.tvm import Tvm
from graphcov.findings.triage import Triage
from graphcov.generators.gencog.generator import GenCoG
from graphcov.generators.operator_pool import OperatorPool
from graphcov.graph.model import Case

# Operators with no bug of their own in TVM 0.27, so that every failure is the plant's.
POOL = [
    *("add", "subtract", "multiply", "sigmoid", "tanh", "abs", "negative", "nn.relu", "nn.softmax"),
    *("nn.conv2d", "nn.max_pool2d", "reshape", "permute_dims", "concat", "sum"),
]
CHAINS = {
    "mismatch": [
        *("sigmoid", "nn.conv2d", "nn.softmax", "subtract", "sum"),
        *("tanh add", "nn.relu multiply", "abs add tanh"),
    ],
    "error": [
        *("nn.max_pool2d", "reshape"),
        *("add nn.relu", "negative sum", "multiply sigmoid", "tanh subtract abs"),
    ],
    "crash": [
        *("permute_dims", "nn.conv2d"),
        *("subtract tanh", "abs nn.softmax", "sigmoid add", "add multiply negative"),
    ],
}
PLANTS = [Plant(verdict, chain.split()) for verdict, chains in CHAINS.items() for chain in chains]


def graphs_with(plant: Plant, seed: int) -> Iterator[Case]:
    generator = GenCoG(model="uniform", ops=OperatorPool.parse(POOL))
    random = np.random.default_rng(seed)
    while True:
        case = generator.next_case(random)
        if case.vertices == 32 and plant.is_in(case.graph):
            yield case


def triage_plant(runner: PlantedRunner, folder: Path, graphs: int, seed: int) -> Triage:
    # A wrong value may be lost on its way to an output, so not every graph fails.
    results = (
        (case, runner.run(case)) for case in itertools.islice(graphs_with(runner.plant, seed), 50)
    )
    failures = (result for result in results if result[1].failed)
    triage = Triage(runner, folder, reduce_seconds=600)
    for index, (case, outcome) in enumerate(itertools.islice(failures, graphs)):
        triage.submit(index, case, outcome)
        triage.wait()
    return triage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=3, help="failing graphs for each plant")
    graphs = parser.parse_args().graphs
    sizes, counts = [], []
    with PlantedRunner(Tvm()) as runner:
        for seed, runner.plant in enumerate(PLANTS):
            with tempfile.TemporaryDirectory() as folder:
                findings = list(triage_plant(runner, Path(folder), graphs, seed).findings.values())
            counts.append(len(findings))
            sizes += [finding.facts["vertices"] for finding in findings]
            for finding in findings:
                line = "{count} failures, {vertices} vertices, {reduction_runs} runs: {signature}"
                print(f"{runner.plant}: {line.format(**finding.to_json())}", flush=True)
    print(f"{counts.count(1)} of {len(PLANTS)} plants are exactly one finding")
    print(f"reduced vertices: median {statistics.median(sizes):g}, most {max(sizes)}")


if __name__ == "__main__":
    main()
