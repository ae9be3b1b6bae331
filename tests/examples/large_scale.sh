#!/usr/bin/env bash
# Runs the demo alone, on several ranks, and killed and resumed. usage: large_scale.sh OUT
set -euo pipefail
out=$1/large_scale
# Where the ranks can write, whoever they run as.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

./run demo large_scale --components 16 --clusters 200 --out "$out"
install -m 644 "$out/made_up_faces.npy" "$scratch/x.npy"
same=(--data "$scratch/x.npy" --components 16 --clusters 200)
for ranks in 2 4; do ./run demo large_scale "${same[@]}" --ranks $ranks --out "$scratch/$ranks"; done
python3 - "$out" "$scratch/2" "$scratch/4" <<'PYTHON'
import json, math, sys

runs = [json.load(open(f"{folder}/results.json")) for folder in sys.argv[1:]]
assert [run["ranks"] for run in runs] == [1, 2, 4], runs
assert all(math.isclose(run["inertia"], runs[0]["inertia"], rel_tol=1e-6) for run in runs), runs
PYTHON

killed=$scratch/killed
build/release/examples/large_scale "${same[@]}" --out "$killed" &
until [[ -e $killed/kmeans.checkpoint ]]; do
  kill -0 $!
  sleep 0.01
done
kill -KILL $!
wait $! || true
test ! -e "$killed/labels.npy"
./run demo large_scale "${same[@]}" --out "$killed" --resume
cmp "$killed/kmeans.safetensors" "$out/kmeans.safetensors"

if ./run demo large_scale --data "$scratch/none.npy" --ranks 2 --out "$scratch/2" 2>"$scratch/log"; then exit 1; fi
grep 'cannot read' "$scratch/log"
