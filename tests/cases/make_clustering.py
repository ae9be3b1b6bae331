"""Writes clustering/*.npy: synthetic inputs, and what SciPy and scikit-learn make of them."""

from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.linalg import eigh
from scipy.sparse.csgraph import laplacian
from sklearn import cluster, manifold, metrics, neighbors

OUT = Path(__file__).parent / "clustering"
OUT.mkdir(exist_ok=True)
rng = np.random.default_rng(0)

truth = rng.choice(5, size=150, p=[0.35, 0.25, 0.2, 0.12, 0.08])
x = 1 + 1.6 * rng.normal(size=(5, 12))[truth] + rng.normal(size=(150, 12))
x = x.astype(np.float32).astype(float)
weights = rng.integers(0, 7, size=150) / 2
found = cluster.DBSCAN(3.7, min_samples=4).fit_predict(x)
kmeans = cluster.KMeans(5, init=x[:5], tol=0).fit(x)
shift = cluster.MeanShift(bandwidth=4.6).fit(x)
# With the nearest row as the measure of density, no two links of the tree are of equal length.
hdbscan = cluster.HDBSCAN(6, min_samples=1, copy=True).fit(x)
links = neighbors.kneighbors_graph(x, 29).toarray()
pairs = metrics.pair_confusion_matrix(truth, found)
same_class, same_cluster = truth[:, None] == truth, found[:, None] == found
both = (same_class & same_cluster).sum(axis=1)
tsne = manifold.TSNE(perplexity=20, method="exact", random_state=0).fit(x)

labels = [
    truth,
    found,
    cluster.DBSCAN(3.7, min_samples=6).fit_predict(x, sample_weight=weights),
    cluster.DBSCAN(0.15, min_samples=4, metric="cosine").fit_predict(x),
    cluster.DBSCAN(10.5, min_samples=4, metric="manhattan").fit_predict(x),
    kmeans.labels_,
    shift.labels_,
    hdbscan.labels_,
    cluster.HDBSCAN(6, copy=True).fit_predict(x),
    cluster.SpectralClustering(5, affinity="nearest_neighbors", random_state=0).fit_predict(x),
    leaves_list(linkage(x, "average")),
]
values = [
    metrics.cluster.contingency_matrix(truth, found).max(axis=0).sum() / 150,
    metrics.rand_score(truth, found),
    metrics.adjusted_rand_score(truth, found),
    metrics.normalized_mutual_info_score(truth, found),
    pairs[1, 1] / pairs[:, 1].sum(),
    pairs[1, 1] / pairs[1].sum(),
    (both / same_cluster.sum(axis=1)).mean(),
    (both / same_class.sum(axis=1)).mean(),
    metrics.silhouette_score(x, found, metric="cosine"),
    metrics.davies_bouldin_score(x, found),
    metrics.calinski_harabasz_score(x, found),
    manifold.trustworthiness(x, x[:, :2], n_neighbors=7),
    cluster.estimate_bandwidth(x),
    kmeans.inertia_,
    cluster.KMeans(12, n_init=10, random_state=0).fit(x).inertia_,
    tsne.kl_divergence_,
]
trees = [linkage(x, method) for method in ("single", "complete", "average", "ward")]
trees += [linkage(x, method, "cosine") for method in ("single", "complete", "average")]
arrays = {
    "x": x.astype(np.float32),
    "weights": weights,
    "labels": np.array(labels, dtype=np.int16),
    "values": np.array(values),
    "silhouettes": metrics.silhouette_samples(x, found),
    "kmeans_centers": kmeans.cluster_centers_,
    "modes": shift.cluster_centers_,
    "strengths": hdbscan.probabilities_,
    "linkages": np.vstack(trees),
    "spectrum": eigh(laplacian(links + links.T, normed=True), eigvals_only=True)[1:9],
}
for name, array in arrays.items():
    np.save(OUT / f"{name}.npy", array)
