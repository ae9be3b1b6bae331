"""The classifiers, on the gender field of UTKFace: even rows train, odd rows test."""

from collections.abc import Callable
from functools import partial
from typing import Any

import mlpack_jobs
import numpy as np
from row import Row
from sklearn import ensemble, neural_network, svm, tree

MLPACK = {
    "forest": {"mlpack": partial(mlpack_jobs.accuracy, "random_forest", num_trees=100, seed=1)},
    "tree": {"mlpack": partial(mlpack_jobs.accuracy, "decision_tree", minimum_leaf_size=1)},
}


def row(name: str, make: Callable[[], Any], *others: str) -> Row:
    def job(x: np.ndarray, female: np.ndarray) -> float:
        return make().fit(x[::2], female[::2]).score(x[1::2], female[1::2])

    peers = dict.fromkeys(("scikit-learn", *others), job)
    return Row(
        name,
        ["utk128", "utk_female"],
        {**peers, **MLPACK.get(name, {})},
        "accuracy",
        has_dlib=name in ("forest", "svm"),
    )


ROWS = [
    row("forest", lambda: ensemble.RandomForestClassifier(n_jobs=2, random_state=0), "oneDAL"),
    row("svm", lambda: svm.SVC(), "oneDAL"),
    row("tree", lambda: tree.DecisionTreeClassifier(random_state=0)),
    row("bagging", lambda: ensemble.BaggingClassifier(n_jobs=2, random_state=0)),
    row("adaboost", lambda: ensemble.AdaBoostClassifier(random_state=0)),
    row("mlp", lambda: neural_network.MLPClassifier(early_stopping=True, random_state=0)),
]
