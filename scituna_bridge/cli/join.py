"""Stack files with the same genes, such as mapped results, without holding them all."""

import argparse
from pathlib import Path

from .._log import log
from .options import add_options, add_output, options_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="RESULT", help="The files.")
    add_output(parser, "The file to write; its extension chooses the format.")
    add_options(parser, ["n_jobs", "verbose"])


def run(args: argparse.Namespace) -> None:
    from .._api.engine import settings
    from .._io.formats import check_writable, write
    from .._io.join import joined

    check_writable(args.output, args.force)
    with settings(options_from(args)):
        data = joined(args.inputs)
        log.info(f"Writing {data.adata.n_obs:,} cells to {args.output}")
        write(data, args.output, force=args.force)
