"""Rules for convolutions and their transposes."""

from typing import Any

from ....graph.operators import OPERATORS
from ....graph.operators.convolution import standard_layouts
from ....graph.operators.windows import padding_pairs
from ....graph.operators.windows import relaid as relaid_shape
from .site import Site, Tensor
from .terms import OMITTED, Term, dtype_term, torch, unless
from .windows import each_or_all, layouts_of, padded, relaid, spatial_sizes
from .writer import Rule, Writer

__all__ = []  # internal


def channel_axis(s: Site) -> int:
    return layouts_of(s)[2].index("C")


def layer(w: Writer, s: Site, bias: Tensor | None = None) -> Term:
    given, standard, wanted = layouts_of(s)
    if not all(each.size for each in (s.first, s.tensors[1].type)):  # PyTorch refuses most such
        zeros = torch.zeros(relaid_shape(s.shape, wanted, standard), dtype=dtype_term(s.dtype))
        return relaid(
            zeros + bias.term.view(-1, *[1] * len(s["strides"])) if bias else zeros,
            standard,
            wanted,
        )
    x, pairs = (
        relaid(w.converted(s.tensors[0], s.dtype), given, standard),
        padding_pairs(s.attributes),
    )
    is_even = all(before == after for before, after in pairs)
    padding = each_or_all([before for before, _ in pairs], 0) if is_even else OMITTED
    named = {"stride": each_or_all(s["strides"], 1), "padding": padding}
    spread = {"dilation": each_or_all(s["dilation"], 1), "groups": unless(s["groups"], 1)}
    if "output_padding" not in s.attributes:
        result = _call(w, s, x if is_even else padded(x, pairs), bias, named | spread)
        return relaid(result, standard, wanted)
    named |= {
        "output_padding": each_or_all(s["output_padding"], 0),
        **dict(reversed(spread.items())),
    }
    result = _call(w, s, x, bias, named)
    if not is_even:
        sizes = spatial_sizes(s.shape, wanted)
        result = result[
            (..., *(slice(at, at + n) for (at, _), n in zip(pairs, sizes, strict=True)))
        ]
    return relaid(result, standard, wanted)


def _call(w: Writer, s: Site, x: Term, bias: Tensor | None, named: dict[str, Any]) -> Term:
    kernel, layout = s.tensors[1], standard_layouts(s.attributes)[1]
    dimensions, is_transposed = len(s["strides"]), "output_padding" in named
    weights = {"weight": kernel, **({"bias": bias} if bias else {})}
    is_as_given = s["kernel_layout"] == layout and s.dtype == s.first.dtype
    if is_as_given and w.takes_module(*weights.values()):
        major, minor, *window = kernel.type.shape
        channels = (minor * s["groups"], major)[:: -1 if is_transposed else 1]
        kind = f"Conv{'Transpose' * is_transposed}{dimensions}d"
        has_bias = unless(bool(bias), True)
        return w.module(kind, *channels, window, **named, bias=has_bias, weights=weights)(x)
    weight = relaid(w.converted(kernel, s.dtype), s["kernel_layout"], layout)
    name = f"conv{'_transpose' * is_transposed}{dimensions}d"
    return w.functional(name, x, weight, bias=bias.term if bias else OMITTED, **named)


RULES: dict[str, Rule] = {name: layer for name in OPERATORS if name.startswith("nn.conv")}
