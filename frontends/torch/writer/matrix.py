"""Rules for products, attention, losses and recurrent layers."""

from ....graph.operators.attention import seen_keys
from .elementwise import own_name
from .site import Site, Tensor
from .terms import OMITTED, F, Term, infix, torch, unless
from .writer import Rule, Writer

__all__ = []  # internal

BIASED = ("nn.dense",)


def channel_axis(s: Site) -> int:
    return len(s.shape) - 1


def layer(w: Writer, s: Site, bias: Tensor | None = None) -> Term:
    x, weight = (w.converted(each, s.dtype) for each in s.tensors)
    weights = {"weight": s.tensors[1], **({"bias": bias} if bias else {})}
    if s.dtype == s.first.dtype and w.takes_module(*weights.values()):
        sizes = s.tensors[1].type.shape[::-1]
        return w.module("Linear", *sizes, bias=unless(bool(bias), True), weights=weights)(x)
    if bias and s.first.rank == 2 and w.odd():
        return torch.addmm(bias.term, x, weight.t())
    if not bias and w.odd():
        return infix(x, "@", weight.t())
    return w.functional("linear", x, weight, bias=bias.term if bias else OMITTED)


def _matmul(w: Writer, s: Site) -> Term:
    left, right = (w.converted(each, s.dtype) for each in s.tensors)
    one, other = (each.type for each in s.tensors)
    special = {(1, 1): "dot", (2, 1): "mv", (2, 2): "mm"}.get((one.rank, other.rank))
    if one.rank == other.rank == 3 and one.shape[0] == other.shape[0]:
        special = "bmm"
    if not w.coin():
        return infix(left, "@", right)
    return w.call(w.pick("matmul", special or "matmul"), left, right)


def _einsum(w: Writer, s: Site) -> Term:
    operands = [s.operands] if w.odd() else s.operands
    return torch.einsum(s["subscripts"], *operands)


def _added_product(w: Writer, s: Site) -> Term:
    left, right, bias = s.operands
    only = {key: unless(value, 1) for key, value in s.attributes.items()}
    return w.call(own_name(s), bias, left, right, only=only)


def _attention(w: Writer, s: Site) -> Term:
    query, key, value = (each.transpose(1, 2) for each in s.operands[:3])
    (queries, heads), keys = s.first.shape[1:3], s.tensors[1].type.shape[1]
    shared = [each.type.shape[2] for each in s.tensors[1:3]]
    is_grouped = shared[0] == shared[1] != heads and not w.coin()
    if not is_grouped:
        key, value = (
            x if count == heads else x.repeat_interleave(heads // count, dim=1)
            for x, count in zip((key, value), shared, strict=True)
        )
    mask = s.operands[3] if s.operands[3:] else OMITTED
    is_causal = s["causal_mask"] == "TopLeft" and mask is OMITTED and not w.odd()
    if s["causal_mask"] and not is_causal:
        seen = w.listed(seen_keys(s.attributes, queries, keys).tolist(), "bool")
        if queries and not s["window_size"]:
            sizes = [w.size(each, 1) for each in s.operands[:2]]
            reach = 0 if s["causal_mask"] == "TopLeft" else sizes[1] - sizes[0]
            seen = torch.ones(*sizes, dtype=torch.bool).tril(reach)
        seen = seen if queries else seen.reshape(0, keys)
        mask = seen if mask is OMITTED else torch.where(seen, mask, float("-inf"))
    result = F.scaled_dot_product_attention(
        *(query, key, value),
        attn_mask=mask,
        is_causal=unless(is_causal, False),
        scale=unless(s["scale"], None),
        enable_gqa=unless(is_grouped, False),
    )
    return result.transpose(1, 2)


def _loss(w: Writer, s: Site) -> Term:
    name, operands = own_name(s), s.operands[:2]
    named = {
        key: unless(x, -100 if key == "ignore_index" else "mean") for key, x in s.attributes.items()
    }
    if name == "nll_loss":
        weights = s.operands[2].detach()  # it has no gradient for them
        return F.nll_loss(s.x, w.converted(s.tensors[1]), weights, **named)
    modules = {"mse_loss": "MSELoss", "l1_loss": "L1Loss", "cross_entropy": "CrossEntropyLoss"}
    if name in modules and w.takes_module():
        return w.module(modules[name], **named)(*operands)
    return getattr(F, name)(*operands, **named)


def _entropy_of_logarithms(w: Writer, s: Site) -> Term:
    total = -(s.x * s.operands[1]).sum()
    return total / w.size(s.x, 0) if s.first.rank > 1 else total


def _recurrent(w: Writer, s: Site) -> list[Term]:
    count = 2 if s.op == "torch.lstm" else 1
    states, weights = s.operands[1 : 1 + count], s.operands[1 + count :]
    # This is what nn.LSTM and its like call: one layer, no dropout, no training.
    settings = s["has_biases"], 1, 0.0, False, s["bidirectional"], s["batch_first"]
    layer = getattr(torch, own_name(s))(s.x, states if count > 1 else states[0], weights, *settings)
    return w.unpacked(layer, 1 + count)


RULES: dict[str, Rule] = {
    "outer": lambda w, s: w.call("outer", *s.operands),
    "matmul": _matmul,
    "nn.dense": layer,
    "einsum": _einsum,
    **dict.fromkeys(("torch.addmm", "torch.baddbmm"), _added_product),
    **dict.fromkeys(("nn.attention", "nn.attention_bias"), _attention),
    **{
        f"torch.{name}": _loss
        for name in ("mse_loss", "l1_loss", "smooth_l1_loss", "cross_entropy")
    },
    "nn.nll_loss": _loss,
    "nn.cross_entropy_with_logits": _entropy_of_logarithms,
    **{f"torch.{name}": _recurrent for name in ("rnn_tanh", "gru", "lstm")},
}
