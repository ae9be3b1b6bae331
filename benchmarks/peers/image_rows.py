"""Recognition by LBP histograms, and Haar detection."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from row import Row

CASCADE = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_default.xml"


def lbph(pixels: np.ndarray, people: np.ndarray) -> int:
    images = np.rint(255 * pixels).astype(np.uint8).reshape(-1, 112, 92)
    model = import_module("cv2").face.LBPHFaceRecognizer_create()
    model.train(list(images[::2]), people[::2].astype(np.int32))
    found = np.array([model.predict(image)[0] for image in images[1::2]])
    return int((found == people[1::2]).sum())


@cache
def detector() -> Any:
    return import_module("cv2").CascadeClassifier(CASCADE)


def haar(pixels: np.ndarray) -> float:
    images = pixels.reshape(-1, 176, 160)
    return float(sum(np.sum(detector().detectMultiScale(image, 1.1, 3)) for image in images))


ROWS = [
    Row("lbph", ["orl", "orl_people"], {"OpenCV": lbph}, "correct of 200"),
    Row("haar", ["lfw200"], {"OpenCV": haar}, "sum of the boxes' numbers"),
]
