"""The `evaluate` command."""

import json
import os

import numpy as np
import pandas as pd
import pytest

import scituna_bridge as stb
from scituna_bridge.cli.main import main
from tests.support import counts, run_cli


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = counts(300, 2, 100, "own-type")
    stb.write(original, "input.h5ad")
    stb.write(stb.integrate(original, anchors="native"), "result.h5ad")


def evaluate(words):
    return main(["evaluate", *words.split()])


def test_the_table_and_the_multiqc_file_hold_the_python_scores(tmp_path):
    (tmp_path / "result.h5ad").rename("=<b>.h5ad")
    words = "=<b>.h5ad input.h5ad --original input.h5ad --label-key cell_type -o scores.tsv"
    homeless = os.environ | {"HOME": os.devnull, "XDG_CONFIG_HOME": "", "MPLCONFIGDIR": ""}
    run = run_cli("evaluate", *words.split(), "--multiqc", "scores_mqc.json", env=homeless)
    assert run.returncode == 0 and "no cell-cycle genes" in run.stderr, run.stderr
    assert "cache" not in run.stderr

    original = stb.read("input.h5ad")
    expected = stb.evaluate([stb.read("=<b>.h5ad"), original], original, label_key="cell_type")
    table = pd.read_csv("scores.tsv", sep="\t", index_col="result")
    assert list(table.index) == ["'=<b>", "input"] and list(table) == list(expected)
    np.testing.assert_allclose(table, expected, atol=1e-6)
    content = json.loads((tmp_path / "scores_mqc.json").read_text())
    assert content["plot_type"] == "table"
    assert content["data"]["=&lt;b&gt;"] == pytest.approx(expected.iloc[0].dropna().to_dict())


def test_originals_may_be_a_file_a_batch_with_repeated_barcodes():
    whole = stb.read("input.h5ad")
    for batch in ("batch_1", "batch_2"):
        part = whole[whole.obs["batch"] == batch].copy()
        part.obs = part.obs[["cell_type"]].set_axis([f"c{cell}" for cell in range(part.n_obs)])
        stb.write(part, f"{batch}.h5ad")
    main(["integrate", "batch_1.h5ad", "batch_2.h5ad", "-o", "joined.h5ad", "--anchors", "native"])
    common = "--use-rep X_scituna --metrics pcr ilisi --original"
    assert evaluate(f"joined.h5ad -o a.tsv {common} batch_2.h5ad batch_1.h5ad") == 0
    assert evaluate(f"result.h5ad -o b.tsv {common} input.h5ad") == 0
    joined, single = (pd.read_csv(name, sep="\t", index_col=0) for name in ("a.tsv", "b.tsv"))
    assert list(joined) == ["pcr", "ilisi", "bio", "batch", "overall"]
    np.testing.assert_allclose(joined, single, atol=1e-3)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("-o input.h5ad --force", 2, "is an input"),
        ("-o missing/scores.tsv", 2, "does not exist"),
        ("-o scores.tsv --multiqc scores.json", 2, "End its name in _mqc.json"),
        ("-o scores.tsv --use-rep X_pca", 2, "'X_scituna'"),
        ("-o scores.tsv --max-memory 10M", 3, "--max-cells"),
    ],
)
def test_mistakes_write_nothing(words, status, message, tmp_path, capsys):
    assert evaluate(f"result.h5ad --original input.h5ad {words}") == status
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["input.h5ad", "result.h5ad"]
