"""A run's record of what a later release makes of its findings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from ...findings.confirmation import Confirmation
from ...findings.finding import SUMMARY
from ...graph.errors import InputError
from ...graph.text_files import read_text, write_text

__all__ = []  # internal

CONFIRMED = "confirmed.json"


@dataclass(frozen=True, kw_only=True)
class Confirmed:
    """`findings` and `cases` are by finding. The second has a digest of the case that was run."""

    release: str
    findings: Mapping[str, Confirmation]
    cases: Mapping[str, str]


def finding_folders(run: Path) -> list[Path]:
    """With those of known issues: a bug that somebody has reported is still one."""
    return [
        x.parent for top in ("findings", "known") for x in sorted(run.glob(f"{top}/*/{SUMMARY}"))
    ]


def read_confirmed(run: Path) -> Confirmed | None:
    path = run / CONFIRMED
    if not path.exists():
        return None
    try:
        data = json.loads(read_text(path))
        if not isinstance(data["release"], str):
            raise TypeError("its release is no text")
        return Confirmed(
            release=data["release"],
            findings={name: Confirmation.from_json(x) for name, x in data["findings"].items()},
            cases={name: each["case"] for name, each in data["findings"].items()},
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged ({error!r}). Delete it, and resume the run with findings.fixed_in."
        ) from None


def write_confirmed(run: Path, confirmed: Confirmed) -> None:
    findings = {
        name: asdict(each) | {"case": confirmed.cases[name]}
        for name, each in sorted(confirmed.findings.items())
    }
    text = json.dumps({"release": confirmed.release, "findings": findings}, indent=2)
    write_text(run / CONFIRMED, f"{text}\n", durable=True)
