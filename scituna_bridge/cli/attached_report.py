"""The `--report` of `integrate` and `embed`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import InputError
from .._log import log

if TYPE_CHECKING:
    from .._data.job import Job
    from .._streamed import Streamed


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("report")
    group.add_argument(
        "--report", type=Path, metavar="FILE", help="Also write an HTML report on the result."
    )
    group.add_argument(
        "--report-label-key",
        metavar="COLUMN",
        help="The column of cell types for the report. It has no effect on the integration.",
    )


def check_report(args: argparse.Namespace, job: "Job") -> None:
    if args.report is None:
        if args.report_label_key is not None:
            raise InputError("--report-label-key needs --report FILE.")
        return
    from .._api.report import check_report_path
    from .._report.run import find_labels

    check_report_path(args.report, args.force)
    if args.report_label_key is not None:
        find_labels(job.adata.obs, args.report_label_key)


def attach_report(args: argparse.Namespace, job: "Job", result: "Streamed") -> None:
    """Report on a result that has been written. A pipeline would discard it if this raised."""
    if args.report is None:
        return
    from .._api.report import write_report
    from .._report.run import read_run
    from .._report.sample import MAX_CELLS, take_sample
    from .._streamed import Panels

    try:
        run = read_run(result.adata, job.options.key_added, job.batch_key, args.report_label_key)
        matrix = result.matrices.get("X")
        unwritten = matrix if isinstance(matrix, Panels) else None
        sample = take_sample(run, job.adata, MAX_CELLS, job.options.random_state, unwritten)
        write_report(sample, args.report)
    except Exception as error:
        stale = f" {str(args.report)!r} is from an earlier run." if args.report.exists() else ""
        log.warning(
            f"The report failed ({type(error).__name__}: {error}). The result in "
            f"{str(args.output)!r} is complete; try 'scituna-bridge report' on it.{stale}"
        )
