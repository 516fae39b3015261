"""Its published releases."""

from ..releases import Releases

__all__ = []  # internal

# As the extra `torch`: the warm-up and the scripts use internals that earlier ones may lack.
RELEASES = Releases(distribution="torch", oldest="2.13")
