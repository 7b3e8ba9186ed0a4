"""Every feature and interface, whole process, from files of counts, at ten times the cells.

The floor reads the same file with anndata and writes a result of the same size. The image and
Nextflow rows need `make image nextflow`.
"""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import scituna_bridge as stb

from ..datasets import simulated
from ..harness import COMMAND, ROOT, measure, print_header, print_row, work_file

SMALL, N_GENES = 2000, 3000
OUTPUT = work_file("interfaces")
METHODS = {
    "SCITUNA, native": ["--anchors", "native"],
    "BATMAN": ["--method", "batman"],
    "field": ["--method", "field"],
}
_FLOOR = (
    "import sys, anndata, numpy; read = anndata.read_h5ad(sys.argv[1]);"
    "anndata.AnnData(numpy.ones((read.n_obs, 2000), 'f4'), read.obs).write_h5ad(sys.argv[2])"
)
_PYTHON = (
    "import sys, scituna_bridge as stb;"
    "stb.write(stb.integrate(stb.read(sys.argv[1]), method='field'), sys.argv[2])"
)
_R = (
    "a <- commandArgs(TRUE); library(scitunabridge, lib.loc = a[1]); reticulate::use_python(a[2]);"
    "result <- runSCITUNA(readRDS(a[3]), method = 'field')"
)

Command = list[object]


def _usual(n_cells: int) -> Path:
    return simulated(n_cells, 4, N_GENES)


def _derived(source: Path, ending: str, change: Callable = lambda adata: adata) -> Path:
    path = work_file(source.stem + ending)
    if not path.exists():
        stb.write(change(stb.read(source)), path)
    return path


def _unequal(n_cells: int) -> Path:
    """One batch of 1% of the cells, and one of the rest."""

    def cut(adata):
        first = np.flatnonzero(adata.obs["batch"] == "batch_1")
        return adata[np.r_[first[: n_cells // 100], len(first) : adata.n_obs - n_cells // 100]]

    return _derived(simulated(2 * n_cells, 2, N_GENES), ".unequal.h5ad", cut)


def _result(n_cells: int) -> Path:
    return _derived(
        _usual(n_cells), ".field.h5ad", lambda a: stb.integrate(a, method="field", verbose=False)
    )


def _run(name: str, source: Path, *more: object, output: str = "out.h5ad") -> Command:
    return [COMMAND, name, source, "-o", OUTPUT / output, *more]


def _in_r(n_cells: int) -> Command:
    library = work_file("r_library")
    library.mkdir(exist_ok=True)
    measure("R", "CMD", "INSTALL", "-l", library, ROOT / "r")
    return ["Rscript", "-e", _R, library, sys.executable, _derived(_usual(n_cells), ".rds")]


def _in_image(n_cells: int) -> Command:
    apptainer = ["env", f"PATH={os.environ['PATH']}:{ROOT}/build/apptainer/bin", "apptainer"]
    image = [
        *apptainer,
        "exec",
        "--userns",
        "--bind",
        OUTPUT.parent,
        ROOT / "build" / "scituna-bridge.sif",
    ]
    return [*image, "scituna-bridge", *_run("integrate", _usual(n_cells), *METHODS["field"])[1:]]


def _in_nextflow(n_cells: int) -> Command:
    sheet = work_file("samples.csv")
    sheet.write_text(f"sample,path\nall,{_usual(n_cells)}\n")
    launcher = [COMMAND.with_name("nextflow"), "-log", OUTPUT / "log", "run", ROOT / "nextflow"]
    return [
        *launcher,
        "-w",
        OUTPUT / "work",
        "--input",
        sheet,
        "--outdir",
        OUTPUT,
        "--method",
        "field",
    ]


def _rows() -> dict[tuple[str, str], Callable[[int], Command]]:
    inputs = {
        "4 batches": _usual,
        "40 batches": lambda n: simulated(n, 40, N_GENES),
        "1 : 99 cells": _unequal,
        "100,000 peaks": lambda n: simulated(n, 2, 100_000, "atac"),
    }
    rows = {}
    for about, source in inputs.items():
        rows["Floor", about] = lambda n, source=source: [
            sys.executable,
            "-c",
            _FLOOR,
            source(n),
            OUTPUT / "out.h5ad",
        ]
        for method, options in METHODS.items():
            rows[f"`integrate`, {method}", about] = lambda n, source=source, options=options: _run(
                "integrate", source(n), *options
            )
    for method, options in METHODS.items():
        rows[f"`--genes all`, {method}", "20,000 genes"] = lambda n, options=options: _run(
            "integrate", simulated(n, 4, 20_000), "--genes", "all", *options
        )
    field, labels = METHODS["field"], ["--label-key", "cell_type"]
    others: dict[str, Callable[[int], Command]] = {
        "`embed`, field": lambda n: _run("embed", _usual(n), *field),
        "`pairwise`, field": lambda n: _run("pairwise", _usual(n), *field, output="pairs"),
        "`map`, with labels": lambda n: _run("map", _usual(n), "--onto", _result(n), *labels),
        "`evaluate`": lambda n: _run(
            "evaluate", _result(n), "--original", _usual(n), *labels, output="out.tsv"
        ),
        "`report`": lambda n: _run("report", _result(n), *labels, output="out.html"),
        "`convert` to .zarr": lambda n: [COMMAND, "convert", _usual(n), OUTPUT / "out.zarr"],
        "`convert` to .rds": lambda n: [COMMAND, "convert", _usual(n), OUTPUT / "out.rds"],
        "Python, field": lambda n: [sys.executable, "-c", _PYTHON, _usual(n), OUTPUT / "out.h5ad"],
        "R, field, not saved": _in_r,
        "Apptainer, field": _in_image,
        "Nextflow, field, with report and scores": _in_nextflow,
    }
    return rows | {(name, "4 batches"): command for name, command in others.items()}


def main() -> None:
    print_header("What", "Input", f"{SMALL:,} cells", f"{10 * SMALL:,} cells", "Time")
    for (name, about), command in _rows().items():
        costs = []
        for n_cells in (SMALL, 10 * SMALL):
            shutil.rmtree(OUTPUT, ignore_errors=True)
            OUTPUT.mkdir()
            try:
                costs.append(measure(*command(n_cells)))
            except (OSError, RuntimeError) as error:
                print(f"{name} did not run: {error}", file=sys.stderr)
        if len(costs) == 2:
            print_row(name, about, *costs, f"× {costs[1].seconds / costs[0].seconds:.1f}")
