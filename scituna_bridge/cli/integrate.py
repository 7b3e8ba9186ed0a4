"""Write corrected expression and an embedding."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from .._log import log
from .attached_report import add_report_arguments, attach_report, check_report
from .inputs import add_r_class
from .job import add_job_arguments, prepared_job, print_plan
from .options import add_output

if TYPE_CHECKING:
    from .._data.job import Job
    from .._data.result import Outcome
    from .._streamed import Streamed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "The file to write; its extension chooses the format.")
    add_r_class(parser)
    add_job_arguments(parser)
    add_report_arguments(parser)


def holds_result(args: argparse.Namespace) -> bool:
    """R writes an object only when it has all of it."""
    return args.output.suffix.lower() == ".rds"


def fit_and_write(
    args: argparse.Namespace, build: Callable[["Job", "Outcome"], "Streamed"] | None = None
) -> None:
    """`build` makes what is written, if that is not the corrected expression."""
    with prepared_job(args) as (job, seurat):
        from .._api.fit import run_job
        from .._api.memory import check_memory
        from .._data.result import build_result
        from .._io.formats import write

        check_report(args, job)
        if args.dry_run:
            return print_plan(job, seurat, holds_result=holds_result(args))
        check_memory(job, holds_result=holds_result(args))
        result = (build or build_result)(job, run_job(job, seurat))
        log.info("Writing %s", args.output)
        # A table holds one matrix: what the command computed.
        table_of = "X" if build is None else f"X_{job.options.key_added}"
        write(result, args.output, force=args.force, r_class=args.r_class, table_of=table_of)
        attach_report(args, job, result)


def run(args: argparse.Namespace) -> None:
    fit_and_write(args)
