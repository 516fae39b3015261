"""Its published releases."""

from ..releases import Releases

__all__ = []  # internal

# A wheel declares only a lower bound for apache-tvm-ffi, though later ones break it.
RELEASES = Releases(
    distribution="apache-tvm",
    oldest="0.25",
    pins={
        "==0.25.*": ["apache-tvm-ffi==0.1.12"],
        "==0.26.*": ["apache-tvm-ffi==0.1.13.post3"],
        "==0.27.*": ["apache-tvm-ffi==0.1.14.post1"],
    },
    links=("pocl",),
)
