"""Gets networks from their publishers on Hugging Face, as FOLDER/NAME.onnx.

Run it through `./run models NAME...`. ResNet-50 and VGG16 are published as bare weights, which
this script joins into ONNX graphs with the outputs `features` and `logits`.
"""

import argparse
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file


class Graph:
    """Builds a graph from timm's weights. Each call adds a layer and names its result."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def conv(self, x: str, layer: str, stride: int = 1) -> str:
        parts = [name for name in (f"{layer}.weight", f"{layer}.bias") if name in self.weights]
        margin = self.weights[parts[0]].shape[-1] // 2
        return self.add("Conv", x, *parts, strides=[stride] * 2, pads=[margin] * 4)

    def norm(self, x: str, layer: str) -> str:
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.add("BatchNormalization", x, *(f"{layer}.{part}" for part in parts))

    def dense(self, x: str, layer: str, output: str = "") -> str:
        weight = self.weights[f"{layer}.weight"]
        self.weights[f"{layer}.weight"] = weight.reshape(len(weight), -1)
        return self.add("Gemm", x, f"{layer}.weight", f"{layer}.bias", output=output, transB=1)

    def model(self, name: str, features: int) -> onnx.ModelProto:
        def tensor(label: str, *shape: int) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(label, onnx.TensorProto.FLOAT, ["batch", *shape])

        used = sorted({name for node in self.nodes for name in node.input} & self.weights.keys())
        graph = helper.make_graph(
            self.nodes,
            name,
            [tensor("image", 3, 224, 224)],
            [tensor("features", features), tensor("logits", 1000)],
            [numpy_helper.from_array(self.weights[key], key) for key in used],
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])


def resnet50(g: Graph) -> onnx.ModelProto:
    """He, Zhang, Ren and Sun (2016), with the stride in each block's 3 x 3 convolution."""
    x = g.add("Relu", g.norm(g.conv("image", "conv1", 2), "bn1"))
    x = g.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate((3, 4, 6, 3), start=1):
        for block in range(blocks):
            at = f"layer{stage}.{block}"
            stride = 2 if stage > 1 and block == 0 else 1
            y = g.add("Relu", g.norm(g.conv(x, f"{at}.conv1"), f"{at}.bn1"))
            y = g.add("Relu", g.norm(g.conv(y, f"{at}.conv2", stride), f"{at}.bn2"))
            y = g.norm(g.conv(y, f"{at}.conv3"), f"{at}.bn3")
            if block == 0:
                x = g.norm(g.conv(x, f"{at}.downsample.0", stride), f"{at}.downsample.1")
            x = g.add("Relu", g.add("Add", x, y))
    g.dense(g.add("Flatten", g.add("GlobalAveragePool", x), output="features"), "fc", "logits")
    return g.model("resnet50", 2048)


def vgg16(g: Graph) -> onnx.ModelProto:
    """Simonyan and Zisserman (2015). The features are those of the second dense layer."""
    x = "image"
    for stage in ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)):
        for layer in stage:
            x = g.add("Relu", g.conv(x, f"features.{layer}"))
        x = g.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = g.add("Relu", g.dense(g.add("Flatten", x), "pre_logits.fc1"))
    g.dense(g.add("Relu", g.dense(x, "pre_logits.fc2"), output="features"), "head.fc", "logits")
    return g.model("vgg16", 4096)


@dataclass
class Source:
    repository: str
    file: str
    licence: str
    convert: Callable[[Graph], onnx.ModelProto] | None = None


SOURCES = {
    "yunet": Source("opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx", "MIT"),
    "sface": Source(
        "opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx", "Apache-2.0"
    ),
    "resnet50": Source("timm/resnet50.a1_in1k", "model.safetensors", "Apache-2.0", resnet50),
    "vgg16": Source("timm/vgg16.tv_in1k", "model.safetensors", "BSD-3-Clause", vgg16),
}


def fetch(source: Source, target: Path) -> None:
    print(f"Getting {source.repository} ({source.licence})", flush=True)
    downloaded = hf_hub_download(source.repository, source.file)
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_suffix(".part")
    if source.convert:
        unfinished.write_bytes(source.convert(Graph(load_file(downloaded))).SerializeToString())
    else:
        shutil.copyfile(downloaded, unfinished)
    unfinished.replace(target)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run models", description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("names", nargs="+", choices=SOURCES)
    arguments = parser.parse_args()
    for name in arguments.names:
        target = arguments.folder / f"{name}.onnx"
        # A saved model records its network's hash, so a file that is there is never replaced.
        if not target.exists():
            try:
                fetch(SOURCES[name], target)
            except OSError as error:
                sys.exit(f"Cannot get {SOURCES[name].repository}: {error.__cause__ or error}")
        print(target)


if __name__ == "__main__":
    main()
