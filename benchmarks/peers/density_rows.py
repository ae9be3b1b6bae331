"""The Gaussian mixture and factor analysis."""

from typing import Any

import mlpack_jobs
import numpy as np
from row import Row
from sklearn import decomposition, mixture


def gmm(x: np.ndarray) -> mixture.GaussianMixture:
    return mixture.GaussianMixture(3, max_iter=20, tol=0, random_state=0).fit(x)


def factor(x: np.ndarray) -> decomposition.FactorAnalysis:
    return decomposition.FactorAnalysis(20).fit(x)


def likelihood(model: Any, x: np.ndarray) -> float:
    return model.score(x)


ROWS = [
    Row(
        "gmm",
        ["cbcl"],
        {"scikit-learn": gmm, "mlpack": lambda x: mlpack_jobs.Mixture(x, 3, 20)},
        "log-likelihood",
        likelihood,
    ),
    Row("factor", ["cbcl"], {"scikit-learn": factor}, "log-likelihood", likelihood),
]
