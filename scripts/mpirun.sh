#!/usr/bin/env bash
# Runs a program on this machine's cores, shared out among the ranks.
# usage: mpirun.sh RANKS PROGRAM [ARGS...]
set -euo pipefail
ranks=$1 program=$2
shift 2
cores=$(nproc)
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$((cores > ranks ? cores / ranks : 1))}
launch=(mpirun -n "$ranks" --oversubscribe --bind-to none --mca btl "self,vader"
  --mca oob_tcp_if_include lo)
if ((EUID != 0)) || [[ -n ${OMPI_ALLOW_RUN_AS_ROOT:-} ]]; then exec "${launch[@]}" "$program" "$@"; fi

# Open MPI does not run as root, and root's build folder may be closed to other users.
echo "Running the ranks as the user nobody, who must be able to read the data and write the results." >&2
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
cp "$program" "$HOME"
chown -R nobody "$HOME"
setpriv --reuid nobody --regid nogroup --clear-groups "${launch[@]}" "$HOME/${program##*/}" "$@"
