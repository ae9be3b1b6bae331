"""PCA, LDA and nearest neighbours."""

from functools import partial
from importlib import import_module
from typing import Any

import mlpack_jobs
import numpy as np
from row import Row
from sklearn import decomposition, discriminant_analysis, neighbors


def recognise(model: Any, x: np.ndarray, people: np.ndarray) -> float:
    train = model.fit(x[::2], people[::2]).transform(x[::2])
    knn = neighbors.KNeighborsClassifier(1).fit(train, people[::2])
    return knn.score(model.transform(x[1::2]), people[1::2])


def eigenfaces(x: np.ndarray, people: np.ndarray) -> float:
    return recognise(decomposition.PCA(0.95), x, people)


def lda(x: np.ndarray, people: np.ndarray) -> float:
    return recognise(discriminant_analysis.LinearDiscriminantAnalysis(), x, people)


def pca(solver: str, x: np.ndarray) -> float:
    return decomposition.PCA(150, svd_solver=solver, random_state=0).fit(x).explained_variance_[-1]


def mlpack_eigenfaces(x: np.ndarray, people: np.ndarray) -> float:
    """The fit alone: the binding cannot project other rows, so this has no accuracy."""
    mlpack_jobs.call("pca", input_=x[::2], var_to_retain=0.95)
    return np.nan


def knn(x: np.ndarray) -> float:
    distances, _ = neighbors.NearestNeighbors(n_neighbors=10).fit(x).kneighbors(x[:10_000])
    return (distances**2).mean()


def faiss_knn(x: np.ndarray) -> float:
    return import_module("faiss").knn(x[:10_000], x, 10)[0].mean()


ROWS = [
    # oneDAL is left out here: it forms the 10,304-square covariance, and takes over a minute.
    Row(
        "eigenfaces",
        ["orl", "orl_people"],
        {"scikit-learn": eigenfaces, "mlpack": mlpack_eigenfaces},
        "accuracy",
    ),
    Row("lda", ["yaleb", "yaleb_people"], {"scikit-learn": lda}, "accuracy", has_dlib=True),
    Row(
        "pca",
        ["utk"],
        {f"scikit-learn {solver}": partial(pca, solver) for solver in ("arpack", "randomized")}
        | {"mlpack randomized": lambda x: mlpack_jobs.last_variance(x, 150, "randomized")},
        "150th variance",
        rough=("scikit-learn randomized", "mlpack randomized", "dlib"),
        has_dlib=True,
    ),
    Row(
        "knn",
        ["blobs"],
        {
            "scikit-learn": knn,
            "oneDAL": knn,
            "faiss": faiss_knn,
            "mlpack": lambda x: mlpack_jobs.squared_distances(x, x[:10_000], 10),
        },
        "mean squared distance",
    ),
]
