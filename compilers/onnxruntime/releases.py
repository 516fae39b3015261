"""Its published releases."""

from ..releases import Releases

__all__ = []  # internal

RELEASES = Releases(distribution="onnxruntime")
