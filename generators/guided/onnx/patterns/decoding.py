"""Text generation around a tiny decoder, in the interface that ONNX Runtime wants of GPT-2."""

import numpy as np
import onnx
from onnx import numpy_helper

from .assembly import Tensor
from .builder import Builder
from .motif import operator

__all__ = []  # internal

VOCABULARY = 12
DECODER = f"""
decoder (
    int32[batch, length] input_ids, int32[batch, length] position_ids,
    int32[batch, total] attention_mask, float[2, batch, 1, past, 2] past_0
) => (float[batch, length, {VOCABULARY}] logits, float[2, batch, 1, total, 2] present_0) {{
    by_word = Gather(words, input_ids)
    by_place = Gather(places, position_ids)
    logits = Add(by_word, by_place)
    state = Gather(states, input_ids)
    entry = Transpose<perm = [2, 0, 3, 1, 4]>(state)
    present_0 = Concat<axis = 3>(past_0, entry)
}}"""


def _decoder(g: Builder) -> onnx.GraphProto:
    graph, square = onnx.parser.parse_graph(DECODER), [VOCABULARY] * 2
    for name, shape in ("words", square), ("places", square), ("states", [VOCABULARY, 2, 1, 2]):
        # Values off any grid, so that no two beams tie.
        values = g.random.normal(size=shape).astype("float32")
        graph.initializer.append(numpy_helper.from_array(values, name))
    return graph


@operator(["int32"])
def text_generation(g: Builder) -> list[Tensor]:
    kind, batch = g.pick("BeamSearch", "GreedySearch", "Sampling"), g.between(1, 2)
    ids = g.input([batch, g.between(1, 3)], None, 2, VOCABULARY - 1)
    lengths = np.array([g.between(5, 8)], "int32"), np.array([g.between(1, 4)], "int32")
    penalty, allowed = np.array([g.pick(1, 1.5)], "float32"), np.ones(VOCABULARY, "int32")
    allowed[g.between(2, VOCABULARY - 1)] = 0
    masks = g.maybe(allowed), g.maybe(np.tile(allowed, (batch, 1)))
    attributes = {"decoder": _decoder(g), "eos_token_id": 1, "pad_token_id": 0}
    attributes["no_repeat_ngram_size"] = g.pick(0, 2)
    if kind == "BeamSearch":
        beams = np.array([g.between(2, 3)], "int32"), np.array([g.between(1, 2)], "int32")
        attributes |= {"early_stopping": g.between(0, 1), "to": g.pick(None, ["int32", "float32"])}
        return g.contrib(kind, ids, *lengths, *beams, penalty, penalty, *masks, **attributes)
    # After an early end, these two leave the rest of the result unset.
    lengths = lengths[0], lengths[0]
    if kind == "GreedySearch":
        return g.contrib(kind, ids, *lengths, penalty, *masks, **attributes)
    attributes |= {"top_p": g.pick(0.5, 0.9), "temperature": 0.75, "custom": g.between(0, 1)}
    seed = np.array([g.between(1, 99)], "int32")
    return g.contrib(kind, ids, *lengths, penalty, *masks, None, None, seed, **attributes)
