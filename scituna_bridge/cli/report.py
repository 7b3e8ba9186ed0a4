"""Write an HTML page that shows whether an integration worked."""

import argparse
from pathlib import Path

from .._io.kinds import worker_for
from .._log import log
from .inputs import add_reading, read_inputs
from .options import add_options, add_output, options_from

_OPTIONS = ("key_added", "random_state", "n_jobs", "verbose")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="From integrate or embed.")
    add_output(parser, "The HTML file to write.")
    parser.add_argument(
        "--original",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="The files that were integrated. Default: the uncorrected values in the result.",
    )
    add_reading(parser)
    group = parser.add_argument_group("report", conflict_handler="resolve")
    group.add_argument(
        "--batch-key",
        action="append",
        metavar="COLUMN",
        help="The batch column; repeat to combine several. Default: that of the integration.",
    )
    group.add_argument("--label-key", metavar="COLUMN", help="The column of cell types, if any.")
    group.add_argument("--title", metavar="TEXT", help="The page's heading.")
    group.add_argument(
        "--max-cells", type=int, metavar="N", help="With more cells than this, use a sample."
    )
    add_options(parser, _OPTIONS)


def run(args: argparse.Namespace) -> None:
    from .._api.engine import settings
    from .._api.report import TITLE, check_report_path, write_report
    from .._io.formats import read
    from .._report.run import read_run
    from .._report.sample import MAX_CELLS, take_sample

    check_report_path(args.output, args.force)
    options = options_from(args)
    with settings(options), worker_for(args.result, *(args.original or [])):
        log.info("Reading %s", args.result)
        result = read(args.result, backed=True)
        recorded = read_run(result, options.key_added, args.batch_key, args.label_key)
        args.batch_key = recorded.batch_key
        original = read_inputs(args.original, args) if args.original else None
        limit = MAX_CELLS if args.max_cells is None else args.max_cells
        sample = take_sample(recorded, original, limit, options.random_state)
        write_report(sample, args.output, args.title or TITLE)
