"""Its published releases."""

from ..releases import Releases

__all__ = []  # internal

RELEASES = Releases(
    distribution="onnxruntime",
    oldest="1.17",  # the oldest that was tried
    pins={"<1.19": ["numpy==1.26.4", "ml_dtypes==0.5.4"]},  # built against NumPy 1
)
