"""Running a prepared job."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from .._blocks import Blocks
from .._core.anchors import find_native_anchors
from .._core.embedding import embed_corrected
from .._core.merge import Method, merge_batches
from .._data.job import Job
from .._data.result import Outcome
from .._errors import InputError
from .._log import stages
from .._r.anchors import seurat_finder
from .engine import Seurat
from .memory import holds_fit_values


def _method(values: Blocks, job: Job, seurat: Seurat | None) -> Method[Any]:
    if job.options.method == "field":
        from .._core.field.method import Field

        return Field.of(values, list(job.batches.rows().values()), job.labels)
    if job.options.method == "batman":
        from .._core.batman.method import Batman

        return Batman(values, job.options)

    from .._core.scituna.method import Scituna

    finder = seurat_finder(seurat.session) if seurat else find_native_anchors
    return Scituna(values, job.options, finder)


def run_job(job: Job, seurat: Seurat | None) -> Outcome:
    options = job.options
    versions = seurat.versions.result() if seurat else {}
    values = job.values.columns(job.fit_genes)
    values = values.cached() if holds_fit_values(job) else values
    with stages(len(job.batches.names)) as announce:
        fit = merge_batches(
            _method(values, job, seurat),
            values,
            job.batches.rows(),
            fixed=job.reference,
            order=job.order,
            announce=announce,
        ).weakened(options.strength)
        announce("Embedding the corrected cells")
        embedding = embed_corrected(fit.corrected, options.n_comps, options.random_state)
    return Outcome(fit, embedding, versions)


def pairs_of(job: Job) -> list[tuple[str, str]]:
    """Every pair of batches in order of appearance, or those that hold the reference."""
    if job.order:
        raise InputError("merge_order has no meaning for pairs. Leave it out.")
    pairs = combinations(job.batches.names, 2)
    return [pair for pair in pairs if job.reference is None or job.reference in pair]


def largest_pair(job: Job, pairs: Sequence[tuple[str, str]]) -> Job:
    rows = job.batches.rows()
    return job.pair(max(pairs, key=lambda pair: len(rows[pair[0]]) + len(rows[pair[1]])))
