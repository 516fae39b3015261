"""The operators of `ai.onnx.ml` on tensors: encoders, linear models, support vectors and trees."""

from typing import Any

import numpy as np
from onnx import numpy_helper

from .assembly import CLASSICAL, Tensor
from .builder import Builder
from .motif import operator
from .utilities import WORDS, words

__all__ = []  # internal

FEATURES = ("float32", "float64", "int64", "int32")
TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO")
COMPARISONS = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")


def _node(g: Builder, kind: str, *operands: Any, **attributes: Any) -> list[Tensor]:
    return g.contrib(kind, *operands, domain=CLASSICAL, **{"to": ["float32"], **attributes})


def _floats(g: Builder, count: int) -> list[float]:
    return g.values([count], "float32").tolist()


def _labels(g: Builder, count: int, integers: str = "classlabels_ints") -> dict[str, Any]:
    if g.chance():
        return {integers: [*range(count)], "to": ["int64", "float32"]}
    return {"classlabels_strings": WORDS[:count], "to": [object, "float32"]}


@operator(FEATURES)
def preprocessing(g: Builder) -> list[Tensor]:
    width = g.between(1, 4)
    x, count = g.input([g.between(1, 3), width]), g.pick(1, width)
    columns = [g.between(0, width - 1), 0]
    missing = g.pick(
        {"imputed_value_floats": _floats(g, count), "replaced_value_float": 0.0, "to": ["float32"]},
        {"imputed_value_int64s": [7] * count, "replaced_value_int64": 0, "to": ["int64"]},
    )
    return g.pick(
        lambda: _node(g, "Scaler", x, scale=_floats(g, count), offset=_floats(g, count)),
        lambda: _node(g, "Normalizer", x, norm=g.pick("MAX", "L1", "L2")),
        lambda: _node(g, "Binarizer", g.cast(x, "float32"), threshold=g.maybe(0.5)),
        lambda: _node(g, "FeatureVectorizer", x, x, inputdimensions=[width, g.between(1, 5)]),
        lambda: _node(g, "ArrayFeatureExtractor", x, columns, to=[x.dtype]),
        lambda: _node(g, "Imputer", g.cast(x, missing["to"][0]), **missing),
    )()


@operator(["int64", "object", "float32"])
def encoders(g: Builder) -> list[Tensor]:
    tables = {
        "int64": ("int64", [0, 1, 2, -1]),
        "object": ("string", list(WORDS[:4])),
        "float32": ("float", [0.0, 1.0, 2.0, -1.0]),
    }
    is_text = g.dtype == object
    x = g.given(words(g, [2, 3]) if is_text else g.values([2, 3], "int64"), g.dtype)
    if g.chance(0.2):
        categories = {"cats_strings": WORDS[:3]} if is_text else {"cats_int64s": [0, 2, 1]}
        return _node(g, "OneHotEncoder", x, zeros=1, **categories)
    if g.dtype != "float32" and g.chance(0.3):
        categories = {"cats_strings": WORDS[:3], "cats_int64s": [2, 0, 1]}
        return _node(g, "CategoryMapper", x, to=["int64" if is_text else object], **categories)
    # Two in a row are fused.
    g.domains[CLASSICAL], results = g.pick(2, 4), []
    for _ in range(g.between(1, 3)):
        dtype = g.pick(*tables)
        (source, keys), (target, values) = tables[x.dtype.name], tables[dtype]
        attributes = {
            f"keys_{source}s": keys[: g.between(2, 4)],
            f"default_{target}": g.usually(g.pick(*values), None),
        }
        attributes[f"values_{target}s"] = [g.pick(*values) for _ in attributes[f"keys_{source}s"]]
        [x] = _node(g, "LabelEncoder", x, to=[dtype], **attributes)
        results += [x] * g.rarely()
    return [*results, x]


@operator(FEATURES)
def linear_models(g: Builder) -> list[Tensor]:
    width, count = g.between(1, 4), g.between(1, 4)
    x = g.input([g.between(1, 3), width])
    model = {"coefficients": _floats(g, width * count), "intercepts": _floats(g, count)}
    transform = g.pick(*TRANSFORMS)
    if g.dtype == "float32" and g.chance():
        return _node(g, "LinearRegressor", x, targets=count, post_transform=transform, **model)
    labels = _labels(g, max(count, 2))
    return _node(g, "LinearClassifier", x, post_transform=transform, **model, **labels)


@operator(FEATURES)
def support_vectors(g: Builder) -> list[Tensor]:
    width, classes = g.between(1, 4), g.between(2, 4)
    x, vectors, pairs = g.input([g.between(1, 3), width]), 2 * classes, classes * (classes - 1) // 2
    model = {
        "kernel_type": g.pick("LINEAR", "POLY", "RBF", "SIGMOID"),
        "kernel_params": [0.25, 0.5, g.pick(2.0, 3.0, 4.0)],
        "support_vectors": _floats(g, vectors * width),
    }
    if g.dtype == "float32" and g.chance():
        model |= {"coefficients": _floats(g, vectors), "rho": _floats(g, 1)}
        return _node(g, "SVMRegressor", x, n_supports=vectors, one_class=g.maybe(1), **model)
    if g.chance():
        model |= {"prob_a": _floats(g, pairs), "prob_b": _floats(g, pairs)}
    model |= {"coefficients": _floats(g, vectors * (classes - 1)), "rho": _floats(g, pairs)}
    model |= {"vectors_per_class": [2] * classes, "post_transform": g.pick(*TRANSFORMS)}
    return _node(g, "SVMClassifier", x, **model, **_labels(g, classes))


def _samples(g: Builder) -> Tensor:
    values = g.values([g.pick(1, 3, 60), 3])
    if values.dtype.kind == "f" and g.chance():
        values[0, 0] = np.nan
    return g.given(values)


@operator(FEATURES)
def trees(g: Builder) -> list[Tensor]:
    """Each is full, with its nodes numbered level by level."""
    count, forks, targets = g.pick(1, 2, 9), g.pick(1, 3), g.between(1, 3)
    nodes, leaves = range(2 * forks + 1), range(forks, 2 * forks + 1)
    modes = g.pick(COMPARISONS, [g.pick(*COMPARISONS)])
    forest = {
        "nodes_treeids": [tree for tree in range(count) for _ in nodes],
        "nodes_nodeids": [*nodes] * count,
        "nodes_featureids": g.random.integers(0, 3, len(nodes) * count).tolist(),
        "nodes_values": _floats(g, len(nodes) * count),
        "nodes_modes": [f"BRANCH_{g.pick(*modes)}" if n < forks else "LEAF" for n in nodes] * count,
        "nodes_truenodeids": [2 * n + 1 if n < forks else 0 for n in nodes] * count,
        "nodes_falsenodeids": [2 * n + 2 if n < forks else 0 for n in nodes] * count,
        "nodes_missing_value_tracks_true": g.maybe([g.between(0, 1) for _ in nodes] * count),
        "base_values": g.maybe(_floats(g, targets)),
        "post_transform": g.pick(*TRANSFORMS),
    }
    role = "target" if g.dtype.kind == "f" and g.chance() else "class"
    forest |= {
        f"{role}_treeids": [tree for tree in range(count) for _ in leaves],
        f"{role}_nodeids": [*leaves] * count,
        f"{role}_ids": g.random.integers(0, targets, len(leaves) * count).tolist(),
        f"{role}_weights": _floats(g, len(leaves) * count),
    }
    if role == "class":
        labels = _labels(g, max(targets, 2), "classlabels_int64s")
        return _node(g, "TreeEnsembleClassifier", _samples(g), **forest, **labels)
    forest["aggregate_function"] = g.pick("SUM", "AVERAGE", "MIN", "MAX")
    return _node(g, "TreeEnsembleRegressor", _samples(g), n_targets=targets, **forest)


@operator(["float32", "float64"])
def tree_ensemble(g: Builder) -> list[Tensor]:
    """Trees of one fork each."""
    g.domains[CLASSICAL], count, targets = 5, g.between(1, 4), g.between(1, 3)
    return _node(
        *(g, "TreeEnsemble", _samples(g)),
        tree_roots=[*range(count)],
        nodes_featureids=g.random.integers(0, 3, count).tolist(),
        nodes_modes=numpy_helper.from_array(g.values([count], "uint8", 0, 5)),
        nodes_splits=numpy_helper.from_array(g.values([count])),
        nodes_trueleafs=[1] * count,
        nodes_falseleafs=[1] * count,
        nodes_truenodeids=[*range(count)],
        nodes_falsenodeids=[*range(count, 2 * count)],
        leaf_targetids=g.random.integers(0, targets, 2 * count).tolist(),
        leaf_weights=numpy_helper.from_array(g.values([2 * count])),
        n_targets=targets,
        aggregate_function=g.between(0, 3),
        post_transform=g.between(0, 3),
        to=[g.dtype],
    )
