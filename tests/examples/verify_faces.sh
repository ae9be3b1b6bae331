#!/usr/bin/env bash
# Runs each command as a user does. usage: verify_faces.sh OUT
set -euo pipefail
out=$1/verify_faces
orl=build/data/orl
verify() { ./run demo verify_faces --model "$out/model.safetensors" --out "$out" "$@"; }
holds() { python3 -c "import json, sys; r = json.load(open(sys.argv[1])); assert $1, r" "$out/results.json"; }

verify --variants
holds 'len(r["results"]) == 11 and r["results"][0]["auc"] > 0.95 and r["false_accept_rate"] < 0.03'
holds 'all(row["auc"] > 0.7 for row in r["results"] + r["variants"])'

verify train --replace "$orl"
verify compare "$orl/s5/1.pgm" "$orl/s5/2.pgm"
holds 'r["same"] and r["probability"] > 0.9'
verify compare "$orl/s5/1.pgm" "$orl/s6/1.pgm"
holds 'not r["same"] and r["probability"] < 0.5'
