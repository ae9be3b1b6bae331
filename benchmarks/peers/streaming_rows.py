"""PCA of a file of a million rows. The peer is handed them in memory, and takes minutes."""

import numpy as np
from row import Row
from sklearn.decomposition import IncrementalPCA


def incremental_pca(x: np.ndarray) -> float:
    return IncrementalPCA(64, copy=False).fit(x).explained_variance_[-1]


ROWS = [Row("streamed_pca", ["million"], {"IncrementalPCA": incremental_pca}, "64th variance")]
