import numpy as np
import pytest
from anndata.tests.helpers import assert_equal

import scituna_bridge as stb
from scituna_bridge.cli.main import main
from tests.support import counts

pytestmark = pytest.mark.filterwarnings("ignore:.*names are not unique")


@pytest.fixture
def integrate(tmp_path):
    def run(parts, *more):
        for name, part in parts.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            stb.write(part, tmp_path / name, force=True)
        files = [str(tmp_path / name) for name in parts]
        output = ["-o", str(tmp_path / "out.h5ad"), "--force", "--anchors", "native"]
        status = main(["integrate", *files, *output, *more])
        return stb.read(tmp_path / "out.h5ad") if status == 0 else status

    return run


def halves():
    adata = counts()
    del adata.obs["batch"]
    return adata[:120].copy(), adata[120:].copy()


def test_genes_are_matched_by_name_and_the_dropped_are_counted(integrate, capsys):
    first, second = halves()
    second.obs_names = first.obs_names
    result = integrate({"day 1.h5ad": first[:, :190], "day.2.h5ad": second[:, :4:-1]})
    assert "dropped 5 of 'day 1', 10 of 'day.2'" in capsys.readouterr().err
    assert list(result.obs["batch"].unique()) == ["day 1", "day.2"]
    assert list(result.obs_names) == list(first.obs_names) * 2
    assert_equal(result.X, stb.integrate(counts()[:, 5:190], anchors="native").X)


def test_repeated_symbols_are_matched_by_their_ids(integrate):
    first, second = halves()
    for part in (first, second):
        part.var["gene_ids"] = part.var_names
        part.var_names = [f"S{number % 150}" for number in range(200)]
    result = integrate({"a.h5ad": first, "b.h5ad": second[:, ::-1]})
    assert list(result.var_names) == list(first.var_names)
    assert_equal(result.X, stb.integrate(counts(), anchors="native").X)


def test_genes_named_differently_are_shown(integrate, capsys):
    first, second = halves()
    second.var_names = second.var_names.str.upper()
    assert integrate({"a.h5ad": first, "b.h5ad": second}) == 2
    message = capsys.readouterr().err
    assert "'a' has 'gene_1'" in message and "'b' has 'GENE_1'" in message


def test_files_of_one_name_are_told_apart_by_folder_or_by_given_names(integrate):
    parts = dict(zip(["s1/cells.h5ad", "s2/cells.h5ad"], halves(), strict=True))
    assert list(integrate(parts).obs["batch"].unique()) == ["s1", "s2"]
    assert list(integrate(parts, "--names", "x $y", "z").obs["batch"].unique()) == ["x $y", "z"]


def test_what_only_one_file_has_is_never_made_up(integrate, capsys):
    first, second = halves()
    first.obs["doublet"], first.obs["age"], second.obs["age"] = True, 40, "unknown"
    first.layers["spliced"] = first.X
    result = integrate({"a.h5ad": first, "b.h5ad": second})
    assert "spliced" not in result.layers and "'spliced'" in capsys.readouterr().err
    np.testing.assert_array_equal(result.obs["doublet"].isna(), np.arange(240) >= 120)
    assert set(result.obs["age"]) == {"40", "unknown"}
