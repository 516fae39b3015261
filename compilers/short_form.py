"""How a compiler's own developers would write a failing case."""

__all__ = []  # internal


class ShortForm:
    """This one writes nothing, so the long script serves."""
