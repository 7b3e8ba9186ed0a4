"""The table of scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from .._errors import InputError, listing
from .._log import log, stages
from .baseline import Baseline
from .catalog import METRICS, NotApplicable
from .results import Result, load_scene

WEIGHTS = {"bio": 0.6, "batch": 0.4}


def chosen_metrics(metrics: str | Iterable[str] | None) -> list[str]:
    if metrics is None:
        return list(METRICS)
    wanted = list(metrics) if isinstance(metrics, list | tuple | set | pd.Index) else [metrics]
    unknown = [name for name in wanted if str(name) not in METRICS]
    if unknown or not wanted:
        raise InputError(f"metrics names {listing(unknown)}. Choose among {', '.join(METRICS)}.")
    return [name for name in METRICS if name in wanted]


def _add_means(table: pd.DataFrame) -> tuple[dict[str, list[str]], list[str]]:
    """Add the means over the metrics that every row has. Returns those, and the others."""
    known = table.notna()
    grouped = [name for name in table if METRICS[name].group]
    averaged = {
        group: [name for name in grouped if METRICS[name].group == group and known[name].all()]
        for group in WEIGHTS
    }
    for group, names in averaged.items():
        table[group] = table[names].mean(axis=1).astype(float)
    table["overall"] = sum(weight * table[group] for group, weight in WEIGHTS.items())
    return averaged, [name for name in grouped if known[name].any() and not known[name].all()]


def _log_missing(missing: dict[str, dict[str, str]]) -> None:
    causes: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for name, reasons in missing.items():
        for reason in dict.fromkeys(reasons.values()):
            causes[reason, tuple(key for key in reasons if reasons[key] == reason)].append(name)
    for (reason, metrics), names in causes.items():
        whose = "" if len(names) == len(missing) else f" for {listing(names)}"
        log.info("Missing%s (%s): %s", whose, reason, ", ".join(metrics))


def score_table(results: Sequence[Result], baseline: Baseline, names: list[str]) -> pd.DataFrame:
    expression = [result.genes is not None for result in results]
    values = np.full((len(results), len(names)), np.nan)
    missing: dict[str, dict[str, str]] = {result.name: {} for result in results}
    with stages(len(results)) as begin:
        for row, result in enumerate(results):
            begin(f"Scoring {result.name!r} ({result.slot})")
            scene = load_scene(result, baseline, on_genes=all(expression))
            for column, name in enumerate(names):
                try:
                    values[row, column] = METRICS[name].compute(scene)
                except NotApplicable as reason:
                    missing[result.name][name] = str(reason)

    table = pd.DataFrame(values, pd.Index(list(missing), name="result"), names)
    averaged, uneven = _add_means(table)
    for group in (group for group, members in averaged.items() if not members):
        for reasons in missing.values():
            reasons |= dict.fromkeys([group, "overall"], f"no {group} metric to average")
    notes = []
    if uneven:
        notes.append(f"The means leave out {', '.join(uneven)}, which only some results have")
    if any(expression) and not all(expression):
        notes.append(
            "Some results are embeddings, so LISI and 50-RNN use the principal components of the "
            "others, not their genes"
        )
    _log_missing(missing)
    for note in notes:
        log.info(note)
    table.attrs = {
        "missing": missing,
        "averaged": averaged,
        "notes": notes,
        "scored": {result.name: result.slot for result in results},
        "n_cells": len(baseline.cells),
    }
    return table
