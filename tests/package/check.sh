#!/usr/bin/env bash
# Builds and runs an app against the install, the checkout and a fetch of the last commit, each
# with another compiler or set of optional dependencies.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$checkout/tests/package" app

# Without nlohmann/json, the parts that need it are left out and the rest still installs.
cmake -S "$checkout" -B library -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON >configure.log
grep 'faceml::io is left out' configure.log
cmake --install library --prefix "$scratch/prefix" >/dev/null

try() {
  local way=$1
  shift
  echo "-- $way $*"
  cmake -S app -B "$way" -G Ninja -DWAY="$way" -DCHECKOUT="$checkout" --no-warn-unused-cli \
    --log-level=WARNING "$@"
  cmake --build "$way" -j 2
  "$way/app"
}

try find_package -DCMAKE_PREFIX_PATH="$scratch/prefix"
try add_subdirectory -DCMAKE_CXX_COMPILER=clang++ -DFACEML_USE_LAPACK=OFF -DFACEML_USE_OPENMP=OFF \
  -DCMAKE_CXX_FLAGS=-DFACEML_NO_VECTOR_EXTENSIONS
try FetchContent -DCMAKE_CXX_COMPILER=clang++ -DCOMMIT="$(git -C "$checkout" rev-parse HEAD)"
