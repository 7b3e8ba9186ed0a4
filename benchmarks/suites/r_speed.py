"""The same call from Python and from R, on a quick method so that R's overhead shows."""

import sys

import scituna_bridge as stb

from ..datasets import order_for_r, simulated, write_for_r
from ..harness import PEERS, measure, print_header, print_row, work_file

IN_PYTHON = """
import pathlib, sys, time
import scituna_bridge as stb
adata = stb.read(sys.argv[1])
stb.integrate(adata[:: adata.n_obs // 500].copy(), method="batman")
start = time.perf_counter()
stb.integrate(adata, method="batman")
pathlib.Path(sys.argv[2]).write_text(str(time.perf_counter() - start))
"""


def main(n_cells: int = 100_000) -> None:
    source = simulated(n_cells, 2, 5000)
    adata = stb.read(source)
    adata = adata[order_for_r(adata)].copy()
    for_python, for_r = work_file("counts.h5ad"), write_for_r(adata, work_file("batches.bin"))
    stb.write(adata, for_python, force=True)
    dense_size = 8 * adata.n_obs * adata.n_vars
    del adata

    library, clock = work_file("r_library"), work_file("seconds.txt")
    library.mkdir(exist_ok=True)
    measure("R", "CMD", "INSTALL", "-l", library, PEERS.parents[1] / "r")
    in_r = ["Rscript", PEERS.with_name("suites") / "r_speed.R", library, sys.executable, for_r]
    commands = {
        "Python": [sys.executable, "-c", IN_PYTHON, for_python],
        "runSCITUNA": [*in_r, "sce"],
        "RunSCITUNA": [*in_r, "seurat"],
    }
    print(
        f"{n_cells:,} cells, 5,000 genes. A dense copy in R would take {dense_size / 1e9:.1f} GB."
    )
    print("The call is timed after a small one, which pays for start-up.\n")
    print_header("From", "The call", "Ratio", "The whole process")
    seconds = {}
    for name, command in commands.items():
        cost = measure(*command, clock)
        seconds[name] = float(clock.read_text())
        ratio = seconds[name] / seconds["Python"]
        print_row(name, f"{seconds[name]:.1f} s", f"{ratio:.2f}", cost)
