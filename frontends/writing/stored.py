"""How a script gets at a model's large files. A script embeds this code if it needs it."""

from pathlib import Path

__all__ = []  # internal


def stored(digest: str) -> bytes:
    """A file that is too large to stand in the script. Keep the `models` folder with it."""
    folders = list(Path(__file__).resolve().parents)[:3]
    paths = [folder / "models" / digest for folder in folders]
    return next((path for path in paths if path.exists()), paths[0]).read_bytes()
