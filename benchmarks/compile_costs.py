"""Prints, as Markdown, the processor seconds that GCC takes at -O3 for each public header.

usage: compile_costs.py [HEADER...]
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
HEADERS = INCLUDE / "faceml"
PATHS = [INCLUDE, "/usr/include/eigen3", "/usr/lib/x86_64-linux-gnu/openmpi/include"]
ONNX = INCLUDE.parent / "build/onnxruntime/include"
FLAGS = ["-std=c++20", "-O3", "-DNDEBUG", "-fopenmp"]

PCA_IN_EIGEN = """#include <Eigen/Eigenvalues>
Eigen::MatrixXf scores(const Eigen::MatrixXf& x) {
  const Eigen::MatrixXf centered = x.rowwise() - x.colwise().mean();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> solver(centered.transpose() * centered);
  return centered * solver.eigenvectors().rightCols(3);
}"""

# One fit in float, for the headers that have an algorithm.
CALLS = {
    "pca": "fit_pca(x, {3}).transform(x)",
    "spectral": "spectral_clustering(x)",
    "neighbors": "nearest_neighbors(x, x)",
    "bayes_classifier": "fit_bayes_classifier(x, y)",
    **{name: f"{name}(x)" for name in "agglomerative chinese_whispers dbscan hdbscan tsne".split()},
    **{
        name: f"fit_{name}(x)"
        for name in "factor_analyzer gaussian gmm kmeans meanshift neural_process student_t "
        "tmixture".split()
    },
    **{
        name: f"fit_{name}(x, y)"
        for name in "adaboost bagging decision_tree fisherfaces gaussian_process knn lda logistic "
        "mlp pair_scorer random_forest svm".split()
    },
    **{name: f"fit_{name}(x, x)" for name in ("ridge", "kernel_ridge")},
}


def seconds(code: str, *flags: str) -> str:
    folders = [*PATHS, *(file.parent for file in ONNX.glob("**/onnxruntime_cxx_api.h"))]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "app.cpp"
        source.write_text(code)
        command = ["g++", *FLAGS, *flags, *(f"-I{path}" for path in folders), "-c", str(source)]
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
    return f"{usage.ru_utime + usage.ru_stime:.1f}" if status == 0 else "fails"


def row(name: str) -> str:
    code = f"#include <faceml/{name}.hpp>\n"
    cells = [f"`{name}.hpp`", seconds(code, "-DFACEML_USE_LAPACK"), ""]
    if name in CALLS:
        code += "using namespace faceml;\n"
        code += f"auto job(const Matrix<float>& x, const Labels& y) {{ return {CALLS[name]}; }}\n"
        cells[2] = seconds(code, "-DFACEML_USE_LAPACK")
    if name == "pca":
        cells[2] += f"; {seconds(code)} without LAPACK"
    return f"| {' | '.join(cells)} |"


def public_headers() -> list[str]:
    files = sorted(HEADERS.rglob("*.hpp"), key=lambda file: (len(file.parts), file))
    return [
        file.relative_to(HEADERS).with_suffix("").as_posix()
        for file in files
        if not {"detail", "codecs", "density"} & set(file.relative_to(HEADERS).parts)
        and "namespace faceml::detail" not in file.read_text()
    ]


if __name__ == "__main__":
    print("| Header | To include | To include it and fit one model |\n|---|---|---|")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        plain = pool.submit(seconds, "#include <Eigen/Core>\n")
        by_hand = pool.submit(seconds, PCA_IN_EIGEN)
        rows = pool.map(row, sys.argv[1:] or public_headers())
        print(f"| Eigen alone, and PCA by its solver | {plain.result()} | {by_hand.result()} |")
        for line in rows:
            print(line, flush=True)
