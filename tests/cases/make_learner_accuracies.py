"""Writes learners/accuracies.npy: scikit-learn's accuracy on CBCL's training images, the even ones
against the odd ones, as the mean of three seeds. Needs FACEML_DATA."""

import os
from pathlib import Path

import numpy as np
from sklearn import ensemble, neural_network, tree

folder = Path(os.environ["FACEML_DATA"]) / "cbcl"
faces, others = (np.load(folder / f"train_{name}.npy") for name in ("faces", "nonfaces"))
x = np.vstack([faces, others]).astype(np.float32) / 255
labels = np.arange(len(x)) < len(faces)


def accuracy(model):
    fits = (model.set_params(random_state=seed).fit(x[::2], labels[::2]) for seed in range(3))
    return np.mean([fitted.score(x[1::2], labels[1::2]) for fitted in fits])


models = [
    tree.DecisionTreeClassifier(),
    ensemble.RandomForestClassifier(),
    ensemble.BaggingClassifier(),
    ensemble.AdaBoostClassifier(),
    neural_network.MLPClassifier(),
]
np.save(Path(__file__).parent / "learners/accuracies.npy", [accuracy(model) for model in models])
