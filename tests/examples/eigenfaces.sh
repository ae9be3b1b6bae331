#!/usr/bin/env bash
# Runs the demo as a user does. usage: eigenfaces.sh OUT
set -euo pipefail
./run demo eigenfaces --out "$1/eigenfaces"
test -s "$1/eigenfaces/report.html"
python3 - "$1/eigenfaces/results.json" <<'PYTHON'
import json, sys

rows = json.load(open(sys.argv[1]))["results"]
assert len(rows) == 14 and all(row["accuracy"] > 0.9 for row in rows), rows
PYTHON
