"""The Gaussian mixture and factor analysis."""

import numpy as np
from row import Row
from sklearn import decomposition, mixture


def gmm(x: np.ndarray) -> mixture.GaussianMixture:
    return mixture.GaussianMixture(3, max_iter=20, tol=0, random_state=0).fit(x)


def factor(x: np.ndarray) -> decomposition.FactorAnalysis:
    return decomposition.FactorAnalysis(20).fit(x)


ROWS = [
    Row(name, ["cbcl"], {"scikit-learn": job}, "log-likelihood", lambda model, x: model.score(x))
    for name, job in (("gmm", gmm), ("factor", factor))
]
