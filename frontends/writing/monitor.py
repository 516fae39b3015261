"""How a script reports its progress. Every script embeds this code."""

import sys

__all__ = []  # internal


class Monitor:
    """Hears how far the script has come. graphcov's sandbox passes its own to `main`."""

    def stage(self, name: str, pipeline: str = "") -> None:
        print(name, pipeline, file=sys.stderr, flush=True)

    def enter_pass(self, name: str) -> None:
        pass

    def leave_pass(self) -> None:
        pass

    def changed(self, name: str, removed: "list[str]", added: "list[str]") -> None:
        """The optional pass of this name has changed the IR, and in it these calls."""
