"""How the convolution calls of two cuDNN logs differ."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..frontends.cudnn.log import Convolution, Log


@dataclass(frozen=True)
class CallChange:
    """`old` and `new` count the calls that used each algorithm."""

    call: Convolution
    old: Mapping[str, int]
    new: Mapping[str, int]

    @property
    def kind(self) -> str:
        return "algorithm" if self.old and self.new else "only_old" if self.old else "only_new"


def compare_logs(old: Log, new: Log) -> list[CallChange]:
    """How often a call was made is no difference, since two runs may differ in length."""
    pairs = (
        CallChange(call, old.calls.get(call, {}), new.calls.get(call, {}))
        for call in {**old.calls, **new.calls}
    )
    return [pair for pair in pairs if pair.old.keys() != pair.new.keys()]
