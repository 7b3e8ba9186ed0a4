"""Add the corrected embedding to the input, leaving its expression alone."""

import argparse

from .._log import log
from .attached_report import attach_report, check_report
from .integrate import add_arguments
from .job import prepared_job, print_plan

__all__ = ["add_arguments", "run"]


def run(args: argparse.Namespace) -> None:
    with prepared_job(args) as (job, seurat):
        import numpy as np

        from .._api.fit import run_job
        from .._api.memory import check_memory
        from .._data.result import annotate
        from .._io.formats import write
        from .._streamed import Streamed

        check_report(args, job)
        if args.dry_run:
            return print_plan(job, seurat)
        check_memory(job, holds_result=False)
        annotate(job.adata, np.arange(job.adata.n_vars), job, run_job(job, seurat))
        log.info("Writing %s", args.output)
        write(job.adata, args.output, force=args.force, r_class=args.r_class)
        attach_report(args, job, Streamed(job.adata))
