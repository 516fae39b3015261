"""One colour for each generator, in every figure. They stay apart for colour-blind readers."""

import zlib
from collections.abc import Iterable

__all__ = []  # internal

# Okabe and Ito's colours.
OWN = {
    "guided": "#D55E00",
    "muffin": "#0072B2",
    "lemon": "#E69F00",
    "dag": "#009E73",
    "gencog": "#CC79A7",
    "nnsmith": "#56B4E9",
    "corpus": "#000000",
    "sweep": "#777777",
}
# Paul Tol's muted colours.
SPARE = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677", "#DDCC77")


def colours_of(generators: Iterable[str]) -> dict[str, str]:
    """Any other generator's colour follows from its name, unless that one is taken."""
    colours: dict[str, str] = {}
    for name in sorted(set(generators)):
        start = zlib.crc32(name.encode()) % len(SPARE)
        free = [each for each in SPARE[start:] + SPARE[:start] if each not in colours.values()]
        colours[name] = OWN.get(name) or (free or [SPARE[start]])[0]
    return colours
