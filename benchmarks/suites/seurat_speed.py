"""Our methods beside Seurat, whole process against whole process, on the same 2,000 log genes."""

import scituna_bridge as stb

from ..datasets import normalised_file, simulated, write_for_r
from ..harness import COMMAND, PEERS, SHARED, measure, print_header, print_row, work_file

WITHOUT_R = {
    "SCITUNA, native anchors": ["--anchors", "native"],
    "BATMAN": ["--method", "batman"],
    "Field": ["--method", "field"],
}


def main() -> None:
    run = [COMMAND, "integrate", "-o", work_file("result.h5ad"), "--force"]
    cases = {
        "4,125 real": (SHARED / "reference" / "kang_two_donors.h5ad", 3),
        "13,000 simulated": (simulated(13_000, 2), 1),
    }
    print_header("Cells", "Ours", "Cost", "Peer", "Its cost", "Ratio")
    for cells, (source, repeats) in cases.items():
        file = normalised_file(source)
        for_r = write_for_r(stb.read(file), work_file("batches.bin"))
        ours = measure(*run, file, repeats=repeats)
        peer = measure("Rscript", PEERS / "seurat.R", "anchors", for_r, repeats=repeats)
        ratio = f"{ours.seconds / peer.seconds:.2f} times as long"
        print_row(cells, "SCITUNA, Seurat anchors", ours, "That anchor call alone", peer, ratio)
        peer = measure("Rscript", PEERS / "seurat.R", "integrate", for_r)
        for name, options in WITHOUT_R.items():
            ours = measure(*run, file, *options, repeats=3)
            ratio = f"{peer.seconds / ours.seconds:.1f} times as fast"
            print_row(cells, name, ours, "Seurat CCA integration", peer, ratio)
    print(f"\n`--help` takes {measure(COMMAND, '--help', repeats=5).seconds:.2f} s.")
