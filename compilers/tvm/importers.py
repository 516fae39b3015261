"""TVM's own importers, each under the name of its frontend."""

from dataclasses import dataclass

__all__ = []  # internal

# The first export of a process takes seconds. Each later one would look all operators up again.
EXPORT_WARM_UP = """\
import torch
from torch._export import utils

torch.hub.tqdm.monitor_interval = 0  # a server that has started threads cannot be forked
shapes = [{0: torch.export.Dim.AUTO}]
model, inputs = torch.nn.Linear(2, 2), (torch.ones(3, 2),)
torch.export.export(model, inputs, dynamic_shapes=shapes).run_decompositions().module()
utils._materialize_cpp_cia_ops = lambda: None
"""


@dataclass(frozen=True, kw_only=True)
class Importer:
    takes: str  # as a message calls it
    sources: tuple[str, ...]  # in TVM's package
    preparation: str = ""  # of a fork server
    # Whether making its input takes as long as compiling, so that screening would save nothing.
    is_slow: bool = False


IMPORTERS = {
    "onnx": Importer(takes="an ONNX model", sources=("relax/frontend/onnx/",)),
    "torch": Importer(
        takes="a PyTorch program",
        # The other files of that folder read other forms.
        sources=(
            "relax/frontend/torch/base_fx_graph_translator.py",
            "relax/frontend/torch/exported_program_translator.py",
        ),
        preparation=EXPORT_WARM_UP,
        is_slow=True,
    ),
}


def is_slow(frontend: str) -> bool:
    return frontend in IMPORTERS and IMPORTERS[frontend].is_slow
