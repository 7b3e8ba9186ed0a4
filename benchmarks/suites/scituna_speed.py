"""SCITUNA beside Seurat, whole process against whole process, on the same 2,000 log genes."""

import scituna_bridge as stb

from ..datasets import normalised_file, simulated, write_for_r
from ..harness import COMMAND, PEERS, SHARED, measure, print_header, print_row, work_file


def main() -> None:
    run = [COMMAND, "integrate", "-o", work_file("result.h5ad"), "--force"]
    cases = {
        "4,125 real": (SHARED / "reference" / "kang_two_donors.h5ad", 3),
        "13,000 simulated": (simulated(13_000, 2), 1),
    }
    print_header(
        "Cells", "Default", "Seurat's anchors alone", "Ratio", "Native", "Seurat CCA", "Speed-up"
    )
    for name, (source, repeats) in cases.items():
        file = normalised_file(source)
        for_r = write_for_r(stb.read(file), work_file("batches.bin"))
        default = measure(*run, file, repeats=repeats)
        anchors = measure("Rscript", PEERS / "seurat.R", "anchors", for_r, repeats=repeats)
        native = measure(*run, file, "--anchors", "native", repeats=3)
        seurat = measure("Rscript", PEERS / "seurat.R", "integrate", for_r, repeats=repeats)
        ratio, gain = default.seconds / anchors.seconds, seurat.seconds / native.seconds
        print_row(name, default, anchors, f"{ratio:.2f}", native, seurat, f"{gain:.1f}")

    large = measure(*run, normalised_file(simulated(100_000, 2)), "--anchors", "native")
    print_row("100,000 simulated", "", "", "", large, "", "")
    print(f"\n`--help` takes {measure(COMMAND, '--help', repeats=5).seconds:.2f} s.")
