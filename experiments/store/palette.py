"""One name and one colour for each generator. The colours stay apart for colour-blind readers."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

__all__ = []  # internal


@dataclass(frozen=True)
class Look:
    """`models` spells those that are not shown as they are. "" leaves the usual one unsaid."""

    name: str
    colour: str
    models: Mapping[str, str] = field(default_factory=dict)


# Okabe and Ito's colours.
GENERATORS = {
    "guided": Look("Guided", "#D55E00"),
    "muffin": Look("Muffin", "#0072B2", {"dag": "DAG", "seq": "sequential"}),
    "lemon": Look("LEMON", "#E69F00", {"all": ""}),
    "dag": Look("Luo et al.", "#009E73", {"ws": "WS", "rn": "RN"}),
    "gencog": Look("GenCoG", "#CC79A7", {"directed": ""}),
    "nnsmith": Look("NNSmith", "#56B4E9", {"symbolic": ""}),
    "corpus": Look("Corpus", "#000000"),
    "sweep": Look("Sweep", "#777777", {"all": "", "nan": "NaN"}),
}
OWN = {generator: look.colour for generator, look in GENERATORS.items()}
# Paul Tol's muted colours.
SPARE = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677", "#DDCC77")


def generator_title(generator: str, model: str | None, details: Iterable[str] = ()) -> str:
    look = GENERATORS.get(generator, Look(generator, ""))
    words = ", ".join(filter(None, [model and look.models.get(model, model), *details]))
    return f"{look.name} ({words})" if words else look.name


def colours_of(generators: Iterable[str]) -> dict[str, str]:
    """Any other generator's colour follows from its name, unless that one is taken."""
    colours: dict[str, str] = {}
    for name in sorted(set(generators)):
        start = zlib.crc32(name.encode()) % len(SPARE)
        free = [each for each in SPARE[start:] + SPARE[:start] if each not in colours.values()]
        colours[name] = OWN.get(name) or (free or [SPARE[start]])[0]
    return colours
