"""Named settings of Splatter's model. Unstated ones are Splatter's defaults."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Scenario:
    about: str
    n_cells: int = 2000
    n_genes: int = 1000
    batch_shares: tuple[float, ...] = (1, 1)  # repeated, if more batches are asked for
    type_shares: tuple[float, ...] = (1,)
    batch_factors: tuple[float, float] = (0.1, 0.1)  # batch.facLoc, batch.facScale
    type_factors: tuple[float, float] = (0.1, 0.4)  # de.facLoc, de.facScale
    dropout_shape: float | None = None
    counts_per_gene: float | None = None  # a cell's mean; else lib.loc is 11
    own_type: bool = False  # only the last batch has the last type
    peaks: bool = False  # open or closed, instead of counts


_LB = Scenario("BATMAN: large batch effects", batch_factors=(0.5, 0.5), dropout_shape=1)
_ATLAS = Scenario(
    "Twelve types of very different frequency, as sparse as droplet data",
    n_cells=10_000,
    n_genes=2000,
    type_shares=(24, 18, 14, 11, 9, 7, 5, 4, 3, 2, 2, 1),
    batch_factors=(0.25, 0.25),
    type_factors=(1.2, 0.6),
    counts_per_gene=0.6,
)

SCENARIOS = {
    "scituna": Scenario(
        "SCITUNA: three types, small batch effects",
        n_genes=2000,
        type_shares=(20, 20, 60),
        batch_factors=(0.05, 0.1),
        dropout_shape=-0.5,
    ),
    "lb": _LB,
    "lb-dr": replace(_LB, about="BATMAN: LB with more dropout", dropout_shape=2),
    "lb-ub": replace(_LB, about="BATMAN: LB, unequal batches", n_cells=1200, batch_shares=(1, 5)),
    "sb": replace(_LB, about="BATMAN: small batch effects", batch_factors=(0.001, 0.001)),
    "lb-ct": replace(_LB, about="BATMAN: LB with two types", type_shares=(80, 20)),
    "lb-separated": replace(
        _LB, about="LB with Splatter's usual dropout, so that batches start apart", dropout_shape=-1
    ),
    "atlas": _ATLAS,
    "own-type": replace(
        _ATLAS,
        about="Five types, one of which only the last batch has",
        n_cells=2000,
        type_shares=(35, 25, 15, 10, 15),
        own_type=True,
    ),
    "atac": replace(
        _ATLAS,
        about="Open and closed peaks in five types",
        n_cells=2000,
        n_genes=20_000,
        type_shares=(35, 25, 15, 15, 10),
        counts_per_gene=0.15,
        peaks=True,
    ),
}
DEFAULT_SCENARIO = "scituna"
