"""Writes densities/*.npy: synthetic inputs, and what SciPy and scikit-learn make of them."""

import warnings
from pathlib import Path

import numpy as np
from scipy import optimize, stats
from sklearn import metrics, preprocessing
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.mixture import GaussianMixture

OUT = Path(__file__).parent / "densities"
OUT.mkdir(exist_ok=True)
rng = np.random.default_rng(0)
warnings.simplefilter("ignore")


def save(**arrays):
    for name, value in arrays.items():
        np.save(OUT / f"{name}.npy", value)


# Mixtures: 6 rounds from the first three rows as means, with unit covariances.
x = np.vstack([rng.normal(size=(50, 4)) @ rng.normal(size=(4, 4)) + 2 * k for k in range(3)])
x = x[rng.permutation(150)]
save(x=x)
starts = {
    "full": np.stack([np.eye(4)] * 3),
    "diag": np.ones((3, 4)),
    "spherical": np.ones(3),
    "tied": np.eye(4),
}
for form, precisions in starts.items():
    gmm = GaussianMixture(
        3,
        covariance_type=form,
        reg_covar=0,
        tol=0,
        max_iter=6,
        weights_init=np.ones(3) / 3,
        means_init=x[:3],
        precisions_init=precisions,
    ).fit(x)
    save(**{f"gmm_{form}": np.column_stack([gmm.score_samples(x), gmm.predict_proba(x)])})
    save(**{f"gmm_{form}_criteria": [gmm.bic(x), gmm.aic(x)]})

# Given parameters.
mean, covariance = x.mean(axis=0), np.cov(x.T, ddof=0)
save(
    gaussian=stats.multivariate_normal(mean, covariance + 0.5 * np.eye(4)).logpdf(x),
    t=np.column_stack([stats.multivariate_t(mean, covariance, v).logpdf(x) for v in (0.5, 4, 70)]),
)

# The t's maximum likelihood, by a general optimiser.
heavy = stats.multivariate_t([1, -2], [[2, 1], [1, 3]], 4, seed=rng).rvs(300)


def t_loss(p):
    root = np.array([[p[2], 0], [p[3], p[4]]])
    return -stats.multivariate_t(p[:2], root @ root.T, np.exp(p[5])).logpdf(heavy).mean()


best = optimize.minimize(t_loss, [0, 0, 1, 0, 1, 1], method="BFGS", jac="3-point", tol=1e-10)
save(heavy=heavy, heavy_fit=[-best.fun, np.exp(best.x[5]), *best.x[:2]])

# Factors. scikit-learn starts from unit noise.
y = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 9))
y += rng.normal(size=(200, 9)) * rng.uniform(0.5, 1, 9)
analysis = FactorAnalysis(2, svd_method="lapack", tol=1e-13, max_iter=100_000).fit(y)
signs = np.sign(analysis.components_[[0, 1], np.abs(analysis.components_).argmax(axis=1)])
ppca = PCA(2).fit(y)
save(
    y=y,
    factor_noise=analysis.noise_variance_,
    factor_loadings=analysis.components_ * signs[:, None],
    factor_scores=np.column_stack([analysis.score_samples(y), analysis.transform(y) * signs]),
    ppca_covariance=ppca.get_covariance() * 199 / 200,
)

save(
    standardized=preprocessing.scale(x),
    standardized_rows=preprocessing.scale(x, axis=1),
    min_max=preprocessing.minmax_scale(x, (-1, 3)),
    min_max_rows=preprocessing.minmax_scale(x, (-1, 3), axis=1),
)

# Scores with many ties.
truth = rng.integers(2, size=200)
scores = np.round(truth + rng.normal(size=200), 1)
fpr, tpr, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
precision, recall, _ = metrics.precision_recall_curve(truth, scores)
save(
    roc_input=np.column_stack([truth, scores]),
    roc_curve=np.column_stack([fpr, tpr]),
    precision_recall=np.column_stack([precision, recall])[-2::-1],
    roc_summary=[
        metrics.roc_auc_score(truth, scores),
        optimize.brentq(lambda rate: 1 - rate - np.interp(rate, fpr, tpr), 0, 1),
        metrics.average_precision_score(truth, scores),
    ],
)

# Skewed, strongly correlated measurements to one decimal, in three groups: like Fisher's irises.
sizes = rng.lognormal(0, 0.08, (150, 1)) * rng.lognormal(0, 0.06, (150, 4))
typical = np.repeat([[5, 3.4, 1.5, 0.2], [5.9, 2.8, 4.3, 1.3], [6.6, 3, 5.6, 2]], 50, axis=0)
save(flowers=np.round(sizes * typical, 1).astype(np.float32))
