#!/usr/bin/env bash
# Runs the demo as a user does: on ORL, then on a pile without labels. usage: cluster_faces.sh OUT
set -euo pipefail
out=$1/cluster_faces
./run demo cluster_faces --seeds 3 --out "$out"
python3 - "$out/results.json" <<'PYTHON'
import json, sys

found = json.load(open(sys.argv[1]))
assert found["faces"] == 400 and len(found["results"]) == 12, found
assert found["adjusted_rand"] > 0.7 and all(row["rand"] > 0.9 for row in found["results"]), found
PYTHON

pile=$1/pile
rm -rf "$pile" && mkdir "$pile"
for person in 1 2 3 4 5 6; do
  for shot in 1 2 3 4 5; do
    cp "build/data/orl/s$person/$shot.pgm" "$pile/=<b>$shot$person, \"x\".pgm"
  done
done
echo "not a photo" >"$pile/notes.jpg"
before=$(sha256sum "$pile"/*)
./run demo cluster_faces "$pile" --labels none --out "$out"
[[ $(sha256sum "$pile"/*) == "$before" ]]
if grep -q '=<b>' "$out/report.html"; then exit 1; fi
python3 - "$out/groups.csv" <<'PYTHON'
import csv, os, sys

rows = list(csv.DictReader(open(sys.argv[1])))
assert len(rows) == 30 and all(os.path.isfile(row["path"]) for row in rows), rows
assert 5 <= len({row["group"] for row in rows}) <= 10, rows
PYTHON
