"""How many of the operators that a compiler claims the models of some runs reached.

    python run.py generator=guided compiler=onnxruntime limit=10000000 minutes=10 out=out/runtime
    python benchmarks/onnx_operators.py onnxruntime out/runtime

An operator is reached if it stands in a model that the compiler took, whatever became of it then.
Graphs are left out, and so are the operators that a compiler's own rewrites put in.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from graphcov.frontends.onnx.loading import nodes_in
from graphcov.frontends.onnx.models.layout import open_model
from graphcov.graph.case_file import RUN_CASES
from graphcov.graph.case_json import case_from_json


def claimed_by(compiler: str) -> set[str]:
    if compiler == "tvm":
        from tvm.relax.frontend.onnx.onnx_frontend import _get_convert_map

        return {*_get_convert_map(), "If"}
    from onnxruntime.capi import onnxruntime_pybind11_state as library

    kernels = library.get_all_opkernel_def()
    return {name_of(compiler, each.domain, each.op_name) for each in kernels}


def name_of(compiler: str, domain: str, op: str) -> str:
    """TVM's importer disregards the domain."""
    return f"{domain}.{op}" if domain and compiler != "tvm" else op


def operators_in(run: Path, compiler: str) -> Iterator[tuple[str, str]]:
    """Each with the verdict of its model."""
    with (run / RUN_CASES).open(encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            if "model" in (record.get("case") or {}):
                model = case_from_json(record["case"], recorded=True, folder=run).model
                assert model
                for node in nodes_in(open_model(model).proto.graph.node):
                    yield name_of(compiler, node.domain, node.op_type), record["verdict"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", choices=("tvm", "onnxruntime"))
    parser.add_argument("runs", type=Path, nargs="+")
    arguments = parser.parse_args()
    claimed = claimed_by(arguments.compiler)
    seen = {pair for run in arguments.runs for pair in operators_in(run, arguments.compiler)}
    reached = claimed & {op for op, verdict in seen if verdict not in ("unsupported", "invalid")}
    passed = claimed & {op for op, verdict in seen if verdict == "ok"}
    for title, found in ("reached", reached), ("in a model that is ok", passed):
        print(f"{title}: {len(found)} of {len(claimed)} ({len(found) / len(claimed):.1%})")
    print("not reached:", *sorted(claimed - reached))


if __name__ == "__main__":
    main()
