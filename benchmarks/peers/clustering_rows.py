"""Clustering, the silhouette and t-SNE."""

from importlib import import_module

import mlpack_jobs
import numpy as np
from row import Row
from scipy.spatial.distance import cdist
from sklearn import cluster, manifold, metrics, neighbors


def kmeans(x: np.ndarray) -> float:
    return cluster.KMeans(256, random_state=0).fit(x).inertia_


def faiss_kmeans(x: np.ndarray) -> float:
    return import_module("faiss").Kmeans(128, 256, niter=25, max_points_per_centroid=10**6).train(x)


def dbscan(x: np.ndarray) -> np.ndarray:
    return cluster.DBSCAN(eps=14.5, n_jobs=2).fit(x[:50_000]).labels_


def label_checksum(labels: np.ndarray, _: np.ndarray) -> float:
    return float(((labels + 2) * np.arange(len(labels))).sum() % 999_983)


def average_linkage(x: np.ndarray) -> float:
    return import_module("fastcluster").linkage(x, "average")[:, 2].mean()


def meanshift(x: np.ndarray) -> float:
    # Two workers of one thread each: with two threads each they take many times as long.
    with import_module("joblib").parallel_config("loky", inner_max_num_threads=1):
        modes = cluster.MeanShift(bandwidth=8, n_jobs=2).fit(x[:5000, :32]).cluster_centers_
    return np.linalg.norm(modes, axis=1).sum()


def mlpack_meanshift(x: np.ndarray) -> float:
    return np.linalg.norm(mlpack_jobs.modes(x[:5000, :32], 8.0), axis=1).sum()


def spectral(x: np.ndarray) -> np.ndarray:
    return cluster.SpectralClustering(
        40, affinity="nearest_neighbors", eigen_solver="lobpcg", random_state=0, n_jobs=2
    ).fit_predict(x)


def normalised_cut(labels: np.ndarray, x: np.ndarray) -> float:
    links = neighbors.kneighbors_graph(x, 9)
    rows, columns = np.hstack([links.nonzero(), links.T.nonzero()])
    crossing = labels[rows] != labels[columns]
    return (np.bincount(labels[rows], crossing) / np.bincount(labels[rows])).sum()


def silhouette(x: np.ndarray) -> float:
    return metrics.silhouette_score(x[:20_000], np.arange(20_000) % 50)


def open_tsne(x: np.ndarray) -> np.ndarray:
    return np.asarray(import_module("openTSNE").TSNE(n_jobs=2, random_state=0).fit(x[:, :50]))


def sklearn_tsne(x: np.ndarray) -> np.ndarray:
    return manifold.TSNE(n_jobs=2, random_state=0).fit_transform(np.ascontiguousarray(x[:, :50]))


def divergence(points: np.ndarray, x: np.ndarray) -> float:
    """From the exact 90 neighbours at perplexity 30, and all pairs of the map."""
    p = (
        import_module("openTSNE.affinity")
        .PerplexityBasedNN(x[:, :50], 30, method="exact")
        .P.tocoo()
    )
    bands = np.array_split(points, 20)
    total = sum((1 / (1 + cdist(band, points, "sqeuclidean"))).sum() for band in bands) - len(x)
    spread = 1 + ((points[p.row] - points[p.col]) ** 2).sum(axis=1)
    return (p.data * np.log(np.maximum(p.data, 1e-300) * spread * total)).sum()


ROWS = [
    Row(
        "kmeans",
        ["blobs"],
        {
            "scikit-learn": kmeans,
            "oneDAL": kmeans,
            "faiss": faiss_kmeans,
            "mlpack": lambda x: mlpack_jobs.inertia(x, 256),
        },
        "inertia",
        has_dlib=True,
    ),
    Row(
        "dbscan",
        ["blobs"],
        {
            "scikit-learn": dbscan,
            "oneDAL": dbscan,
            "mlpack": lambda x: mlpack_jobs.dbscan(x[:50_000], 14.5),
        },
        "checksum of the labels",
        label_checksum,
    ),
    Row("agglomerative", ["utk128"], {"fastcluster": average_linkage}, "mean height"),
    Row(
        "meanshift",
        ["blobs"],
        {"scikit-learn": meanshift, "mlpack": mlpack_meanshift},
        "summed lengths of the modes",
        rough=("mlpack",),
    ),
    Row(
        "spectral",
        ["utk128"],
        {"scikit-learn LOBPCG": spectral},
        "cut",
        normalised_cut,
        has_dlib=True,
    ),
    Row("silhouette", ["blobs"], {"scikit-learn": silhouette}, "silhouette"),
    Row("tsne", ["utk128"], {"openTSNE": open_tsne, "oneDAL": sklearn_tsne}, "KL", divergence),
]
