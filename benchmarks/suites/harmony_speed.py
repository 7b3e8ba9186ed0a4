"""`embed` with the field method beside scanpy's PCA and harmonypy, on 2,000 sparse log genes.

The time is that of the calls, after imports and reading. The memory is the whole process's.
"""

import sys

from ..datasets import normalised_file, simulated
from ..harness import measure, print_header, print_row, work_file

_SCRIPT = """
import pathlib, sys, time
import anndata
{imports}
adata = anndata.read_h5ad(sys.argv[1])
start = time.perf_counter()
{call}
pathlib.Path(sys.argv[2]).write_text(str(time.perf_counter() - start))
"""
_OURS = _SCRIPT.format(
    imports="from scituna_bridge import embed", call="embed(adata, method='field')"
)
_HARMONY = _SCRIPT.format(
    imports="import harmonypy, scanpy, sklearn.decomposition",
    call="scanpy.pp.pca(adata, 50)\nharmonypy.run_harmony(adata.obsm['X_pca'], adata.obs, 'batch')",
)
SIZES = [(100_000, 10), (1_000_000, 40)]


def main() -> None:
    clock = work_file("seconds.txt")
    print_header("Cells", "Batches", "Field", "PCA and Harmony", "Speed-up")
    for n_cells, n_batches in SIZES:
        file = normalised_file(simulated(n_cells, n_batches, 2500))
        seconds, shown = [], []
        for script in (_OURS, _HARMONY):
            peak = measure(sys.executable, "-c", script, file, clock).peak_bytes
            seconds.append(float(clock.read_text()))
            shown.append(f"{seconds[-1]:.1f} s, {peak / 1e9:.2f} GB")
        print_row(f"{n_cells:,}", n_batches, *shown, f"{seconds[1] / seconds[0]:.1f}")
