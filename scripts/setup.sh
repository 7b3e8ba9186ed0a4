#!/usr/bin/env bash
# Installs whatever is missing: R with Seurat, and .venv with the product and its test tools.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/apt.sh

has_r_package() { Rscript -e 'quit(status = system.file(package = commandArgs(TRUE)) == "")' "$1" 2>/dev/null; }

# An R from conda or a cluster's module is used as it is: apt's packages are not for it.
if has_apt && [[ "$(R RHOME 2>/dev/null || echo /usr/lib/R)" == /usr/lib/R ]]; then
  wanted=(r-base-dev libtirpc-dev libzstd-dev libdeflate-dev libopenblas0-pthread)
  for package in cran-Seurat bioc-SingleCellExperiment cran-reticulate cran-testthat cran-knitr cran-rmarkdown; do
    has_r_package "${package#*-}" || wanted+=("r-${package,,}")
  done
  apt_install "${wanted[@]}"
elif ! has_r_package Seurat; then
  echo "R with Seurat is missing. Make the conda environment, then run this again:" >&2
  echo "  conda env create -f environment.yml && conda activate scituna-bridge" >&2
  exit 2
fi

if [[ ! -x .venv/bin/pip ]]; then
  python=${PYTHON:-python3}
  if has_apt && [[ "$(command -v "$python" || echo /usr/bin/python3)" == /usr/bin/python3 ]]; then
    apt_install python3-venv python3-dev
  fi
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Python 3.11 or later is needed. Name one: make setup PYTHON=python3.12" >&2
    exit 2
  fi
  "$python" -m venv .venv
fi

# rpy2 3.6 calls functions that came with R 4.5.
rpy2=$(Rscript -e 'cat(if (getRversion() < "4.5") "rpy2<3.6" else "rpy2")')
state="$rpy2 $(R RHOME) $(cksum <pyproject.toml)"
if [[ "$(cat .venv/installed 2>/dev/null)" != "$state" ]]; then
  echo "Installing the Python packages in .venv" >&2
  .venv/bin/pip install --quiet --editable '.[r,test,bench]' "$rpy2"
  .venv/bin/python -m compileall -q scituna_bridge
  echo "$state" >.venv/installed
fi
