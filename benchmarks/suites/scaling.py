"""From a file of counts to a file of 2,000 corrected genes, at ten times the cells."""

from ..datasets import simulated
from ..harness import COMMAND, measure, print_header, print_row, work_file

# Options, the smaller number of cells, and the batches at the two sizes.
CASES = {
    "SCITUNA, native anchors": (["--anchors", "native"], 10_000, (2, 2)),
    "BATMAN": (["--method", "batman"], 10_000, (2, 2)),
    "BATMAN, many batches": (["--method", "batman"], 100_000, (10, 40)),
    "Field": (["--method", "field"], 100_000, (10, 40)),
}


def main() -> None:
    output = work_file("result.h5ad")
    print_header("Method", "Cells, batches", "Cost", "Cells, batches", "Cost", "Time", "Memory")
    for name, (options, n_cells, batches) in CASES.items():
        sizes = list(zip((n_cells, 10 * n_cells), batches, strict=True))
        costs = []
        for size in sizes:
            output.unlink(missing_ok=True)
            costs.append(
                measure(COMMAND, "integrate", simulated(*size, 2500), "-o", output, *options)
            )
        (small, large), labels = costs, [f"{cells:,}, {count}" for cells, count in sizes]
        growth = (large.seconds / small.seconds, large.peak_bytes / small.peak_bytes)
        print_row(name, labels[0], small, labels[1], large, *(f"× {each:.1f}" for each in growth))
    output.unlink()
