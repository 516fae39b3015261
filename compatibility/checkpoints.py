"""Reads what the first release's checkpoints hold in another form."""

__all__ = []  # internal


def choices_in_origin(origin: str) -> list[str]:
    """The guided generator's choices for a case that was still running at the checkpoint."""
    return origin.removeprefix("guided: ").split(", ") if origin.startswith("guided: ") else []
