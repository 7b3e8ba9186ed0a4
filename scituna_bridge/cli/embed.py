"""Add the corrected embedding to the input, leaving its expression alone."""

import argparse
from typing import TYPE_CHECKING

from .integrate import add_arguments, fit_and_write

if TYPE_CHECKING:
    from .._data.job import Job
    from .._data.result import Outcome
    from .._streamed import Streamed

__all__ = ["add_arguments", "run"]


def _annotated_input(job: "Job", outcome: "Outcome") -> "Streamed":
    import numpy as np

    from .._data.result import annotate
    from .._streamed import Streamed

    annotate(job.adata, np.arange(job.adata.n_vars), job, outcome)
    return Streamed.of(job.adata)


def run(args: argparse.Namespace) -> None:
    fit_and_write(args, _annotated_input)
