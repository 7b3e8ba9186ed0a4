"""The input files of a command."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import InputError, listing
from .._log import log

if TYPE_CHECKING:
    from anndata import AnnData


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="One or more files.")
    add_reading(parser)


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--batch-key",
        action="append",
        metavar="COLUMN",
        help="The batch column; repeat to combine several. Of several inputs, each that lacks it "
        "is one batch. Default: batch.",
    )
    group.add_argument(
        "--names",
        nargs="+",
        metavar="NAME",
        help="A batch name for each input that lacks the column. Default: the files' names.",
    )
    group.add_argument("--use-raw", action="store_true", help="Read the values in .raw.")


def batch_key_from(args: argparse.Namespace) -> list[str]:
    return args.batch_key or ["batch"]


def _raw_of(adata: "AnnData", path: Path) -> "AnnData":
    from .._streamed import rebuild

    raw = adata.raw
    if raw is None:
        raise InputError(f"{str(path)!r} has no .raw. Leave out --use-raw.")
    matrices = {"X": raw.X, "raw/X": raw.X}
    return rebuild(adata, matrices, var=raw.var.copy(), varm=dict(raw.varm), varp={})


def read_inputs(paths: Sequence[Path], args: argparse.Namespace) -> "AnnData":
    """All the files as one AnnData, whose large matrices may still be on disk."""
    import pandas as pd

    from .._io.combine import combine, names_for
    from .._io.formats import read

    names = args.names or names_for(paths)
    if len(names) != len(paths):
        raise InputError(f"--names gives {len(names)} names for {len(paths)} inputs.")
    parts = []
    for path in paths:
        log.info("Reading %s", path)
        part = read(path, backed=True)
        parts.append(_raw_of(part, path) if args.use_raw else part)

    key, *others = batch_key_from(args)
    if (len(parts) > 1 or args.names) and not others:
        lacking = [at for at, part in enumerate(parts) if key not in part.obs]
        for at in lacking:
            parts[at].obs[key] = pd.Categorical([names[at]] * parts[at].n_obs)
        if lacking:
            log.info(
                "No column %r: one batch each for %s", key, listing(names[at] for at in lacking)
            )
    return combine(parts, names)
