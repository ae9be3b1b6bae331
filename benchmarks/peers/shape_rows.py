"""The commonest jobs on other shapes of data. A row is named JOB/SHAPE; see inputs.py."""

from collections.abc import Callable
from functools import partial
from typing import Any

import mlpack_jobs
import numpy as np
from row import Row
from sklearn import cluster, decomposition, ensemble, mixture, neighbors, svm

# DBSCAN's radius, at which most rows have some neighbours.
RADII = {"2": 0.05, "16": 1.2, "2048": 3.3, "100": 3.0, "double": 2.4}


def labels(x: np.ndarray) -> np.ndarray:
    return np.arange(len(x)) // 2 % 2


def components(x: np.ndarray) -> int:
    return min(x.shape[1], 16)


def pca(x: np.ndarray) -> float:
    return decomposition.PCA(components(x), random_state=0).fit(x).explained_variance_[-1]


def knn(x: np.ndarray) -> float:
    return (
        neighbors.NearestNeighbors(n_neighbors=10, n_jobs=2).fit(x).kneighbors(x)[0] ** 2
    ).mean()


def kmeans(x: np.ndarray) -> float:
    return cluster.KMeans(8, random_state=0).fit(x).inertia_


def gmm(x: np.ndarray) -> float:
    model = mixture.GaussianMixture(8, covariance_type="diag", random_state=0)
    return model.fit(x).score(x)


def dbscan(eps: float, x: np.ndarray) -> float:
    return (cluster.DBSCAN(eps=eps, n_jobs=2).fit(x).labels_ < 0).sum()


def classify(make: Callable[[], Any], x: np.ndarray) -> float:
    return make().fit(x[::2], labels(x)[::2]).score(x[1::2], labels(x)[1::2])


MODELS: dict[str, Callable[[], Any]] = {
    "pca": lambda: decomposition.PCA(2),
    "knn": lambda: neighbors.KNeighborsClassifier(1),
    "forest": lambda: ensemble.RandomForestClassifier(n_jobs=2, random_state=0),
    "svm": lambda: svm.SVC(),
}


def both(job: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {"scikit-learn": job, "oneDAL": job}


def rows_for(shape: str) -> list[Row]:
    jobs = {
        "pca": (both(pca), "last variance"),
        "knn": (both(knn), "mean squared distance"),
        "kmeans": (both(kmeans), "inertia"),
        "gmm": ({"scikit-learn": gmm}, "log-likelihood"),
        "dbscan": (both(partial(dbscan, RADII[shape])), "rows of noise"),
        "forest": (both(partial(classify, MODELS["forest"])), "accuracy"),
        "svm": (both(partial(classify, MODELS["svm"])), "accuracy"),
    }
    if shape in ("2", "100"):  # Where its trees, and its lack of overhead, count.
        jobs["pca"][0]["mlpack"] = lambda x: mlpack_jobs.last_variance(x, components(x))
        jobs["knn"][0]["mlpack"] = lambda x: mlpack_jobs.squared_distances(x, x, 10)
        jobs["kmeans"][0]["mlpack"] = lambda x: mlpack_jobs.inertia(x, 8)
        jobs["dbscan"][0]["mlpack"] = lambda x: (mlpack_jobs.dbscan(x, RADII[shape]) < 0).sum()
    return [Row(f"{name}/{shape}", [shape], *job) for name, job in jobs.items()]


def singly(name: str, shape: str) -> Row:
    """100 calls of one row each. The first run fits the model too, so it is never the best."""
    fitted: list[Any] = []

    def job(x: np.ndarray) -> float:
        if not fitted:
            fitted.append(MODELS[name]().fit(x[::2], labels(x)[::2]))
        if name == "pca":
            return sum(abs(fitted[0].transform(x[i : i + 1])[0, 0]) for i in range(1, 200, 2))
        return sum(fitted[0].predict(x[i : i + 1])[0] for i in range(1, 200, 2))

    return Row(f"one_{name}/{shape}", [shape], both(job), "sum of the answers")


ROWS = [row for shape in RADII for row in rows_for(shape)]
ROWS += [singly(name, "double") for name in MODELS] + [singly("knn", "2")]
