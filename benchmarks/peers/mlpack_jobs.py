"""mlpack's side of the rows, through its makers' bindings. It computes in double only."""

from importlib import import_module
from typing import Any

import numpy as np


def call(name: str, **arguments: Any) -> dict[str, Any]:
    for key, value in arguments.items():
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            arguments[key] = np.array(value, np.float64)
    return getattr(import_module("mlpack"), name)(**arguments)


def last_variance(x: np.ndarray, count: int, method: str = "exact") -> float:
    scores = call("pca", input_=x, new_dimensionality=count, decomposition_method=method)["output"]
    return scores[:, -1].var(ddof=1)


def squared_distances(x: np.ndarray, queries: np.ndarray, k: int) -> float:
    return (call("knn", reference=x, query=queries, k=k)["distances"] ** 2).mean()


def inertia(x: np.ndarray, clusters: int) -> float:
    found = call(
        "kmeans", input_=x, clusters=clusters, algorithm="elkan", kmeans_plus_plus=True,
        labels_only=True, seed=1,
    )  # fmt: skip
    return ((x - found["centroid"][found["output"].ravel().astype(int)]) ** 2).sum()


def dbscan(x: np.ndarray, eps: float) -> np.ndarray:
    return call("dbscan", input_=x, epsilon=eps, min_size=5)["assignments"].astype(np.int64)


def modes(x: np.ndarray, bandwidth: float) -> np.ndarray:
    return call("mean_shift", input_=x, radius=bandwidth, labels_only=True)["centroid"]


class Mixture:
    """Scores as scikit-learn's does."""

    def __init__(self, x: np.ndarray, components: int, rounds: int):
        fit = call("gmm_train", input_=x, gaussians=components, max_iterations=rounds, seed=1)
        self.model = fit["output_model"]

    def score(self, x: np.ndarray) -> float:
        # The binding gives densities, not their logs, and they overflow on many columns.
        return np.log(call("gmm_probability", input_=x, input_model=self.model)["output"]).mean()


def accuracy(name: str, x: np.ndarray, labels: np.ndarray, **options: Any) -> float:
    """Even rows train, and odd rows test."""
    fit = call(f"{name}_train", training=x[::2], labels=labels[::2].copy(), **options)
    found = call(f"{name}_classify", input_model=fit["output_model"], test=x[1::2])
    return (found["predictions"] == labels[1::2]).mean()
