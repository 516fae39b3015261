"""Measures what the oracle catches and what it wrongly reports. Exits 1 if a target is missed.

    python benchmarks/oracle.py PART [--cases 300] [--seed 0] [--llvm-level 0] [--generator guided]

power    makes one operator of each float32 case 1% wrong, and counts the mismatches
alarms   runs cases unchanged, and lists every wrong value, with its case file under --out.
         Whether one is the compiler's fault or a false alarm is for a reader to say
"""

import argparse
import itertools
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from plants import Slip
from targets import judge

from graphcov.compilers.tvm import Tvm
from graphcov.generators.gencog.generator import GenCoG
from graphcov.generators.guided.generator import GuidedGenerator
from graphcov.generators.hooks import Hooks
from graphcov.generators.protocol import Conditions
from graphcov.graph.case_json import case_to_json
from graphcov.graph.checked import BARELY_CHECKED
from graphcov.graph.errors import InvalidGraphError
from graphcov.graph.model import Case
from graphcov.graph.tensors import FLOATS
from graphcov.graph.values import evaluate_case
from graphcov.runner.cases import Runner

GENERATORS = {"guided": lambda: GuidedGenerator(feedback=False), "gencog": GenCoG}


def generated(name: str, conditions: Conditions, seed: int) -> Iterator[Case]:
    generator = GENERATORS[name]()
    Hooks.of(generator).prepare(conditions)
    for index in itertools.count():
        yield generator.next_case(np.random.default_rng([seed, index]))


def slips_caught(runner: Runner, cases: Iterable[Case]) -> Iterator[bool]:
    """For each float32 case that is right without its slip, and whose result depends on it."""
    for case in cases:
        graph = case.graph
        made = [node.outputs[0] for node in graph.nodes]
        names = [name for name in made if graph.types[name].dtype == "float32"]
        dtypes = {tensor.dtype for tensor in graph.types.values()}
        if not names or dtypes.intersection(FLOATS) != {"float32"}:
            continue
        slip = Slip(names[np.random.default_rng(case.seed).integers(len(names))])
        try:
            evaluated = evaluate_case(case)
            if not slip.matters_to(evaluated):
                continue
        except InvalidGraphError:
            continue
        if runner.run(case, pipeline="fused").verdict == "ok":
            script = runner.compiler.write_script(slip.planted_in(evaluated), "fused")
            yield runner.pool.run(script.source).verdict == "mismatch"


def power(runner: Runner, options: argparse.Namespace) -> bool:
    cases = generated(options.generator, Conditions((), runner.supports), options.seed)
    caught = sum(itertools.islice(slips_caught(runner, cases), options.cases))
    return judge(f"caught {caught} of {options.cases}", caught / options.cases, 0.9, ".1%")


def alarms(runner: Runner, options: argparse.Namespace) -> bool:
    conditions = Conditions(tuple(runner.compiler.passes()), runner.supports)
    cases = itertools.islice(generated(options.generator, conditions, options.seed), options.cases)
    options.out.mkdir(parents=True, exist_ok=True)
    counts, shares = Counter[str](), []
    for index, case in enumerate(cases):
        if index % 2:  # optional passes end many cases before their values are compared
            case = replace(case, passes=())
        outcome = runner.run(case, pipeline=("fused", "unfused")[index // 2 % 2])
        counts[outcome.difference or outcome.verdict] += 1
        if outcome.checked or outcome.verdict == "ok":
            shares.append(outcome.checked)
        if outcome.difference in ("value", "nan"):
            path = options.out / f"{options.generator}-{options.seed}-{index}.json"
            path.write_text(json.dumps(case_to_json(case)))
            print(f"{path}: {outcome.headline}", flush=True)
    print(f"{len(shares)} cases were compared, {np.mean(shares):.1%} checked; {dict(counts)}")
    enough = float(np.mean(np.array(shares) >= BARELY_CHECKED))
    return judge("cases with at least half checked", enough, 29 / 30, ".1%")


def main() -> int:
    parts = {part.__name__: part for part in (power, alarms)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--llvm-level", type=int, default=0)
    parser.add_argument("--generator", choices=GENERATORS, default="guided")
    parser.add_argument("--out", type=Path, default=Path("out/oracle"))
    options = parser.parse_args()
    with Runner(Tvm(llvm_level=options.llvm_level)) as runner:
        return int(not parts[options.part](runner, options))


if __name__ == "__main__":
    sys.exit(main())
