"""Checks NNSmith's options, and makes cases of its graphs."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph.errors import InputError
from ...graph.model import Case
from ...graph.tensors import IEEE_FLOATS, SIGNED
from ..operator_pool import OperatorPool
from ..options import check_choice, check_count, check_flag
from ..protocol import Generator
from .convert import CONVERSIONS, convert_graph

_MODELS = ("symbolic", "symbolic-cinit", "concolic")
_DTYPES = (*IEEE_FLOATS, *SIGNED, "uint8")
# These convert to shared operators, but GenCoG's comparison left them out.
_NOT_SHARED = ("Concat5", "ReflectPad", "ReplicatePad")


class NNSmith(Generator):
    def __init__(
        self,
        *,
        model: str = "symbolic",
        ops: OperatorPool | None = None,
        nodes: int = 32,
        max_size: int | None = 4,
        dtypes: Sequence[str] = IEEE_FLOATS,
        binning: bool = False,
    ) -> None:
        self.model = check_choice("nnsmith model", model, _MODELS)
        if check_flag("binning", binning) and model == "concolic":
            raise InputError("generator.binning needs symbolic sizes; use model=symbolic")
        if not isinstance(dtypes, list | tuple) or not dtypes:
            raise InputError(f"generator.dtypes is {dtypes!r}; give a list such as [float32,int32]")
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Install pygraphviz")
                from .search import Search
        except ModuleNotFoundError as error:
            raise InputError(
                f"generator=nnsmith needs the package {error.name}, which is not installed; "
                'run pip install ".[nnsmith]" in graphcov\'s folder'
            ) from None
        self._search = Search(
            method=model,
            weights=_class_weights(ops),
            nodes=check_count("nodes", nodes),
            max_size=None if max_size is None else check_count("max_size", max_size),
            dtypes=[check_choice("nnsmith dtype", dtype, _DTYPES) for dtype in dtypes],
            binning=binning,
        )

    def save_state(self) -> dict[str, Any]:
        return {}  # no case depends on an earlier one

    def next_case(self, random: np.random.Generator) -> Case:
        seed = int(random.integers(2**31))
        return Case(convert_graph(self._search.run(seed)), seed, origin=f"nnsmith {self.model}")


def _class_weights(pool: OperatorPool | None) -> dict[str, float]:
    if pool is None:
        return dict.fromkeys(CONVERSIONS, 1.0)
    if pool.name is None:
        known = {conversion.op for conversion in CONVERSIONS.values()}
        if "nn.conv1d" in pool or "nn.conv2d" in pool:
            known.add("nn.bias_add")  # It only ever follows a convolution.
        pool.require_within(sorted(known), generator="nnsmith")
    return {
        name: pool.weights[conversion.op]
        for name, conversion in CONVERSIONS.items()
        if conversion.op in pool and not (pool.name and name in _NOT_SHARED)
    }
