"""What convolution, pooling and resizing share: layouts, and the spellings of padding."""

from collections.abc import Callable, Sequence
from typing import Any

from ....graph.operators import windows
from ....graph.tensors import Shape
from .shapes import transpose
from .site import Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal

Pairs = Sequence[tuple[int, int]]
SAME = ("SAME_UPPER", "SAME_LOWER")


def _layouts(s: Site) -> tuple[str, str, str]:
    """Of the operand, of ONNX, and of the result."""
    given = s.attributes.get("layout") or s["data_layout"]
    return given, windows.data_layouts(len(given) - 2)[0], s.attributes.get("out_layout") or given


def channels_first(w: Writer, s: Site) -> tuple[Value, Shape]:
    """The first operand and the result's shape, in ONNX's layout."""
    given, standard, wanted = _layouts(s)
    x = transpose(w, s.x, windows.permutation(given, standard))
    return x, windows.relaid(s.shape, wanted, standard)


def result_order(s: Site) -> Shape:
    return windows.permutation(*_layouts(s)[1:])


def spatial_sizes(s: Site) -> Shape:
    return windows.relaid(s.x.shape, *_layouts(s)[:2])[2:]


def halved(totals: Sequence[int], mode: str) -> Pairs | None:
    """ONNX does not say what becomes of a negative total."""
    if min(totals) < 0:
        return None
    pairs = [(total // 2, total - total // 2) for total in totals]
    return pairs if mode == "SAME_UPPER" else [(after, before) for before, after in pairs]


def same_totals(s: Site, window: Sequence[int]) -> list[int]:
    """The padding of each axis under `auto_pad`."""
    axes = zip(spatial_sizes(s), s["strides"], windows.extents(s.attributes, window), strict=True)
    return [(-(-size // stride) - 1) * stride + extent - size for size, stride, extent in axes]


def flat(pairs: Pairs) -> list[int]:
    return [pair[side] for side in (0, 1) for pair in pairs]


def window_attributes(
    w: Writer, s: Site, pairs: Pairs, totals: Sequence[int] | None, *, has_dilations: bool = True
) -> dict[str, Any]:
    """Without `totals`, the padding is explicit."""
    is_dense, amounts = set(s["dilation"]) == {1}, flat(pairs)
    dilations = w.optional(s["dilation"], is_default=is_dense)
    attributes = {
        "strides": w.optional(s["strides"], is_default=set(s["strides"]) == {1}),
        "dilations": None if is_dense and not has_dilations else dilations,
    }
    if totals is not None:
        modes = [mode for mode in SAME if halved(totals, mode) == pairs]
        modes += [] if any(amounts) else ["VALID"]
        # Runtimes often fail on a dilated window under auto_pad, which hides the rest of a model.
        if modes and w.coin(0.7 if any(amounts) and is_dense else 0.2):
            return {**attributes, "auto_pad": w.pick(*modes)}
    return {**attributes, "pads": w.optional(amounts, is_default=not any(amounts))}


def add_same_twin(
    w: Writer, s: Site, totals: Sequence[int], rule: Callable[[Writer, Site], Value], **changes: Any
) -> None:
    """Few windows are padded as `auto_pad` pads. This adds one that is, as an extra output."""
    if w.wants_extra(0.6) and (pairs := halved(totals, w.pick(*SAME))) and all(spatial_sizes(s)):
        twin = s.variant(padding=flat(pairs), **changes)
        value = rule(w, twin)
        w.extras.append((value, twin.results[0]))
