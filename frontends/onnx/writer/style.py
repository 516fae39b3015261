"""What the seed chooses once for a model."""

from dataclasses import dataclass

from ...writing.choices import option_at, random_for

__all__ = []  # internal

OLDEST_OPSET = 7
USUAL_OPSET = 13  # most real models have this one or a later one


@dataclass(frozen=True)
class Style:
    """Rates vary by model, since a fusion needs several plain nodes in a row, and one run-time
    operand that an importer refuses hides the rest of its model.
    """

    opset: int
    oddity: float  # how often a choice falls on the unusual spelling
    run_time_share: float  # of operands such as axes and pads
    node_share: float  # of constants: `Constant` nodes, not initialisers
    widens: bool  # whether dtypes that few kernels take are computed in wider ones
    has_value_info: bool
    hides_output_sizes: bool
    lists_constants: bool  # as `value_ints` and the like

    @classmethod
    def draw(cls, seed: int, newest_opset: int) -> "Style":
        random = random_for(seed, "")
        age, opset, oddity, run_time, nodes, *flags = (random.random() for _ in range(9))
        is_old = age < 0.2 or newest_opset < USUAL_OPSET
        usual = range(USUAL_OPSET, newest_opset + 1)
        old = range(OLDEST_OPSET, min(USUAL_OPSET, newest_opset + 1))
        return cls(
            opset=option_at(old if is_old else usual, opset),
            oddity=option_at((0.04, 0.2, 0.4), oddity),
            run_time_share=1 / 3 if run_time < 0.15 else 0.0,
            node_share=option_at((0.0, 0.0, 0.5, 1.0), nodes),
            widens=flags[0] < 0.5,
            has_value_info=flags[1] < 0.4,
            hides_output_sizes=flags[2] < 0.15,
            lists_constants=flags[3] < 0.15,
        )
