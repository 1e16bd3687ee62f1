#!/usr/bin/env bash
# Installs conda-forge packages, and none from any other channel, in a new folder.
# Exits with 127 if the machine has no program that can.
# usage: conda.sh PREFIX PACKAGE...
set -euo pipefail
prefix=$1; shift

for conda in micromamba mamba conda; do
  if command -v "$conda" >/dev/null; then
    exec "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  fi
done
echo "found none of micromamba, mamba and conda" >&2
exit 127
