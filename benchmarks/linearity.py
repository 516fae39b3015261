"""CPU time a vertex on large graphs, over that on small ones. Linear work gives about 1.

python benchmarks/linearity.py [--vertices 500] [--factor 16]
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from graphcov.compilers.tvm.script import Compilation, script_and_needs
from graphcov.generators.gencog.generator import GenCoG
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case
from graphcov.graph.values import evaluate_case

MOST_RATIO = 2.0


def gencog(vertices: int, count: int, *, model: str) -> float:
    generator, random = GenCoG(model=model, vertices=vertices), np.random.default_rng(0)
    started = time.process_time()
    made = sum(generator.next_case(random).vertices for _ in range(count))
    return (time.process_time() - started) / made


def nested_branches(vertices: int, count: int, *, size: int) -> float:
    """Each `if` is on one side of the next. A large `size` nests them as deep as they go."""
    builder = GraphBuilder()
    y = x = builder.input([2])
    for _ in range(vertices // 2):
        test = builder.input([], "bool")
        y = builder.apply("if", test, builder.apply("negative", y), x, size=size)
    evaluated = evaluate_case(Case(builder.build()))
    started = time.process_time()
    for _ in range(count):
        script_and_needs(evaluated, Compilation())
    return (time.process_time() - started) / (count * vertices)


WORK: dict[str, Callable[[int, int], float]] = {
    "GenCoG, directed": partial(gencog, model="directed"),
    "GenCoG, uniform": partial(gencog, model="uniform"),
    "script of a chain of ifs": partial(nested_branches, size=3),
    "script of deeply nested ifs": partial(nested_branches, size=10_000),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, default=500)
    parser.add_argument("--factor", type=int, default=16)
    options = parser.parse_args()
    ratios = []
    for name, work in WORK.items():
        work(options.vertices, 1)  # fills the caches
        # Both make equally many vertices, so that GenCoG runs equally short of new instances.
        small = work(options.vertices, options.factor)
        large = work(options.vertices * options.factor, 1)
        ratios.append(large / small)
        print(
            f"{name}: {small * 1e6:,.0f} and {large * 1e6:,.0f} µs a vertex, "
            f"ratio {ratios[-1]:.2f} (at most {MOST_RATIO})"
        )
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
