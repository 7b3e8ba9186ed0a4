"""Write simulated counts with known batches and cell types."""

import argparse

from .._log import log
from .._simulate.scenarios import DEFAULT_SCENARIO, SCENARIOS
from .inputs import add_r_class
from .options import add_options, add_output, options_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "The file to write; its extension chooses the format.")
    add_r_class(parser)
    described = "; ".join(f"{name} ({scenario.about})" for name, scenario in SCENARIOS.items())
    parser.add_argument(
        "--scenario",
        type=str.lower,
        choices=SCENARIOS,
        default=DEFAULT_SCENARIO,
        metavar="NAME",
        help=f"{described}. Default: {DEFAULT_SCENARIO}.",
    )
    for size in ("cells", "batches", "genes"):
        text = f"How many {size} in all. Default: the scenario's."
        parser.add_argument(f"--{size}", dest=f"n_{size}", type=int, metavar="N", help=text)
    add_options(parser, ["random_state", "n_jobs", "verbose"])


def run(args: argparse.Namespace) -> None:
    from .._api.engine import settings
    from .._api.simulate import simulation
    from .._io.formats import write

    options = options_from(args)
    sizes = {size: getattr(args, size) for size in ("n_cells", "n_batches", "n_genes")}
    with settings(options):
        data = simulation(args.scenario, options.random_state, **sizes)
        log.info(
            f"Writing {data.adata.n_obs:,} cells, {data.adata.n_vars:,} genes to {args.output}"
        )
        write(data, args.output, force=args.force, r_class=args.r_class)
