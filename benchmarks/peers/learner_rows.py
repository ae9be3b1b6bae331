"""The classifiers, on the gender field of UTKFace: even rows train, odd rows test."""

from collections.abc import Callable
from typing import Any

import numpy as np
from row import Row
from sklearn import ensemble, neural_network, svm, tree


def row(name: str, make: Callable[[], Any], *others: str) -> Row:
    def job(x: np.ndarray, female: np.ndarray) -> float:
        return make().fit(x[::2], female[::2]).score(x[1::2], female[1::2])

    peers = dict.fromkeys(("scikit-learn", *others), job)
    return Row(name, ["utk128", "utk_female"], dict(peers), "accuracy")


ROWS = [
    row("forest", lambda: ensemble.RandomForestClassifier(n_jobs=2, random_state=0), "oneDAL"),
    row("svm", lambda: svm.SVC(), "oneDAL"),
    row("tree", lambda: tree.DecisionTreeClassifier(random_state=0)),
    row("bagging", lambda: ensemble.BaggingClassifier(n_jobs=2, random_state=0)),
    row("adaboost", lambda: ensemble.AdaBoostClassifier(random_state=0)),
    row("mlp", lambda: neural_network.MLPClassifier(early_stopping=True, random_state=0)),
]
