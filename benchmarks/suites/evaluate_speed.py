"""`evaluate` beside scib on the metrics that both have, whole process against whole process."""

import sys
from pathlib import Path

from ..datasets import normalised_file, simulated
from ..harness import COMMAND, measure, print_header, print_row, work_file
from ..peers.scib_scores import SHARED_METRICS

_SCENARIO = "own-type"  # isolated labels need a type that some batch lacks
# Simulated genes hold no cell-cycle markers.
_SHARED = [name for name in SHARED_METRICS if name != "cell_cycle"]


def _result_of(source: Path) -> Path:
    """Dense corrected expression. The field method is the one that is linear in the cells."""
    path = work_file(f"{source.stem}.result.h5ad")
    if not path.exists():
        measure(COMMAND, "integrate", source, "-o", path, "--method", "field")
    return path


def _evaluate(source: Path) -> list[object]:
    files = [_result_of(source), "--original", source, "-o", work_file("scores.tsv"), "--force"]
    return [COMMAND, "evaluate", *files, "--label-key", "cell_type"]


def main(compared: int = 8000, large: int = 500_000) -> None:
    source = normalised_file(simulated(compared, 4, scenario=_SCENARIO))
    ours = measure(*_evaluate(source), "--metrics", *_SHARED, repeats=3)
    peer = [sys.executable, "-m", "benchmarks.peers.scib_scores", source, _result_of(source)]
    scib = measure(*peer, *_SHARED)
    print_header("Cells", "Metrics", "evaluate", "scib", "Speed-up")
    print_row(f"{compared:,}", ", ".join(_SHARED), ours, scib, f"{scib.seconds / ours.seconds:.1f}")
    print_row(f"{compared:,}", "all", measure(*_evaluate(source)), "", "")
    print_row(f"{large:,}", "all, on a sample", measure(*_evaluate(simulated(large, 10))), "", "")
