"""NNSmith's own fuzzing loop on ONNX Runtime. Prints its checked models and their CPU seconds.

It runs in an interpreter that has nnsmith 0.1, torch, onnx and onnxruntime.
"""

import functools
import importlib.resources
import json
import logging
import sys
import time

import onnx
import torch
from nnsmith.cli.fuzz import FuzzingLoop
from omegaconf import OmegaConf


def main(folder: str, seconds: float) -> None:
    # NNSmith 0.1 is older than torch's new exporter, and uses a function that onnx has dropped.
    torch.onnx.export = functools.partial(torch.onnx.export, dynamo=False)
    onnx._serialize = onnx.ModelProto.SerializeToString
    torch.set_num_threads(1)
    logging.disable()
    config = OmegaConf.load(str(importlib.resources.files("nnsmith") / "config/main.yaml"))
    config.model.type, config.backend.type, config.mgen.max_nodes = "onnx", "onnxruntime", 10
    config.fuzz.root, config.fuzz.seed = folder, 1
    loop = FuzzingLoop(config)
    checked, attempts, started = 0, 0, time.process_time()
    while time.process_time() - started < seconds:
        attempts += 1
        try:
            case = loop.make_testcase(attempts)
        except Exception:  # its own loop goes on too
            continue
        loop.validate_and_report(case)
        checked += 1
    print(json.dumps({"checked": checked, "cpu_seconds": time.process_time() - started}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
