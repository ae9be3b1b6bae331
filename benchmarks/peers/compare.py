"""Times faceml and its peers on the same inputs, each in a process of its own, on two threads.

usage: compare.py BUILD [ROW...]
"""

import os
import subprocess
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

import inputs
from row import Row

THREADS = "2"


def all_rows() -> dict[str, tuple[str, Row]]:
    """Each row by name, with the program that has our side of it."""
    modules = sorted(file.stem for file in Path(__file__).parent.glob("*_rows.py"))
    return {row.name: (module, row) for module in modules for row in import_module(module).ROWS}


def time_peer(folder: Path, name: str, peer: str) -> None:
    """The best of up to 5 runs, within 6 seconds, as in row.hpp."""
    warnings.simplefilter("ignore")
    if peer.startswith("oneDAL"):
        import_module("sklearnex").patch_sklearn(verbose=False)
    row = all_rows()[name][1]
    arrays = [inputs.load(folder, array) for array in row.inputs]
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 6:
        start = time.perf_counter()
        result = row.peers[peer](*arrays)
        seconds.append(time.perf_counter() - start)
    print(min(seconds), row.quality(result, *arrays))


def measure(command: list[str], is_peer: bool) -> tuple[float, float]:
    environment = dict(os.environ, OMP_NUM_THREADS=THREADS, OPENBLAS_NUM_THREADS=THREADS)
    if is_peer:
        # Meant for an old system OpenBLAS, these would hold back the peers' own.
        environment.pop("OPENBLAS_CORETYPE", None)
        environment.pop("OPENBLAS_L2_SIZE", None)
    seconds, quality = subprocess.check_output(command, env=environment, text=True).split()[-2:]
    return float(seconds), float(quality)


def compare(build: Path, names: list[str]) -> None:
    rows = all_rows()
    if unknown := set(names) - set(rows):
        sys.exit(f"There is no row {', '.join(unknown)}. There are: {', '.join(rows)}")
    folder = build / "peer_inputs"
    print(f"{'row':14}{'ours, s':>9}  {'peer':26}{'s':>8}{'ratio':>8}  quality: ours, the peer's")
    for name in names or rows:
        program, row = rows[name]
        for array in row.inputs:
            inputs.load(folder, array)
        ours, quality = measure([str(build / "benchmarks" / program), name, str(folder)], False)
        command = [sys.executable, __file__, "--peer", str(folder), name]
        results = sorted((*measure([*command, peer], True), peer) for peer in row.peers)
        for place, (seconds, theirs, peer) in enumerate(results):
            start = f"{name:14}{ours:9.4f}" if place == 0 else " " * 23
            print(
                f"{start}  {peer:26}{seconds:8.3f}{seconds / ours:7.1f}x"
                f"  {row.quality_name}: {quality:.7g}, {theirs:.7g}",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        time_peer(Path(sys.argv[2]), *sys.argv[3:])
    else:
        compare(Path(sys.argv[1]), sys.argv[2:])
