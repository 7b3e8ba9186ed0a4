"""Matching the genes of different data sets by name."""

from collections.abc import Sequence

import pandas as pd


def gene_keys(tables: Sequence[pd.DataFrame]) -> list[pd.MultiIndex]:
    """Names, with repeats told apart by an ID column that all tables have, or else by position."""
    if not all(table.index.is_unique for table in tables):
        for column in tables[0].columns:
            ids = [table.get(column) for table in tables]
            if all(each is not None and each.is_unique and each.dtype.kind == "O" for each in ids):
                return [pd.MultiIndex.from_arrays([each.index, each.astype(str)]) for each in ids]
    return [
        pd.MultiIndex.from_arrays([table.index, table.groupby(level=0).cumcount().to_numpy()])
        for table in tables
    ]
