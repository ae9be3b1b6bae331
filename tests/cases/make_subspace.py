"""Writes subspace/*.npy: synthetic inputs, and what NumPy, SciPy and scikit-learn make of them."""

from pathlib import Path

import numpy as np
from scipy.linalg import eigh
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

OUT = Path(__file__).parent / "subspace"
OUT.mkdir(exist_ok=True)
rng = np.random.default_rng(0)


def signed(axes):
    return axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]


for name, (rows, columns) in {"tall": (60, 7), "wide": (22, 40)}.items():
    labels = np.arange(rows) % 5 % 4
    x = rng.normal(size=(4, columns))[labels] + rng.normal(size=(rows, columns)) @ rng.normal(
        size=(columns, columns)
    ) / np.sqrt(columns)
    pca = PCA(5, svd_solver="full").fit(x)
    z = x - np.stack([x[labels == k].mean(axis=0) for k in range(4)])[labels]
    within = z.T @ z / (rows - 4)
    between = np.cov((x - z).T)
    shrunk = 0.7 * within + 0.3 * np.trace(within) / columns * np.eye(columns)
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3).fit(x, labels)
    # That solver divides the scatter by n, and faceml by n - classes.
    log_priors = np.log(lda.priors_)
    logs = (lda.decision_function(x) - log_priors) * (rows - 4) / rows + log_priors
    arrays = {
        "x": x,
        "labels": labels,
        "components": signed(pca.components_),
        "variances": pca.explained_variance_,
        "discriminants": signed(eigh(between, shrunk)[1].T[::-1][:3]),
        "log_posteriors": logs - np.logaddexp.reduce(logs, axis=1)[:, None],
        "shrinkage": ledoit_wolf_shrinkage(z / z.std(axis=0), assume_centered=True),
    }
    for key, value in arrays.items():
        np.save(OUT / f"{name}_{key}.npy", value)

offset = np.random.RandomState(0).randn(1000, 3) * [3, 2, 1] + 1e4
np.save(OUT / "offset_x.npy", offset.astype(np.float32))
