"""Atlas mode, run by Nextflow on a quarter of the cells, against one process on them all."""

import csv
import subprocess
import tempfile
from pathlib import Path

from anndata import AnnData

import scituna_bridge as stb

from ..harness import COMMAND, ROOT, SHARED, print_header, print_row

DATA = ("pbmc_kang_5donors", "pancreas_baron_seg")
SCORES = ["bio", "batch", "overall"]


def by_atlas_mode(adata: AnnData, n_sampled: int, folder: Path) -> AnnData:
    """Integrate with a file for each batch."""
    with (folder / "samples.csv").open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["sample", "path"])
        for number, name in enumerate(adata.obs["batch"].unique()):
            stb.write(adata[adata.obs["batch"] == name].copy(), folder / f"{number}.h5ad")
            sheet.writerow([name, f"{number}.h5ad"])
    command = [COMMAND.with_name("nextflow"), "-quiet", "run", ROOT / "nextflow", "--mode=atlas"]
    command += ["--input=samples.csv", "--outdir=out", "--method=field", f"--cells={n_sampled}"]
    subprocess.run([*command, "--skip_evaluate"], cwd=folder, check=True)
    return stb.read(folder / "out" / "integrated.h5ad")


def main() -> None:
    print_header("Data", "Run", "Bio", "Batch", "Overall")
    for name in DATA:
        adata = stb.read(SHARED / "data" / f"{name}.h5ad")
        adata = adata[adata.obs["batch"].cat.codes.to_numpy().argsort(kind="stable")].copy()
        n_sampled = adata.n_obs // (4 * adata.obs["batch"].nunique())
        with tempfile.TemporaryDirectory() as folder:
            results = {
                "one process": stb.integrate(adata, method="field", verbose=False),
                f"atlas, {n_sampled} cells a batch": by_atlas_mode(adata, n_sampled, Path(folder)),
            }
        scores = stb.evaluate(
            results, adata, "batch", "cell_type", use_rep="X_scituna", verbose=False
        )
        for run, values in scores[SCORES].iterrows():
            print_row(name, run, *(f"{value:.3f}" for value in values))
