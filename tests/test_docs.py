"""The manual's examples run, and its tables and links are whole."""

import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from scipy.io import mmwrite

import scituna_bridge as stb
from scituna_bridge._options import SPECS
from scituna_bridge._simulate.scenarios import SCENARIOS
from scituna_bridge.cli.main import COMMANDS
from tests.support import COMMAND, ROOT, counts

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))


def write_10x_folder(adata, folder):
    folder.mkdir()
    mmwrite(folder / "matrix.mtx", adata.X.T.astype(int))
    columns = {"genes": [adata.var_names] * 2, "barcodes": [adata.obs_names]}
    for name, table in columns.items():
        pd.DataFrame(table).T.to_csv(folder / f"{name}.tsv", sep="\t", header=False, index=False)


def test_the_quick_start_runs_in_an_empty_folder(needs_r, tmp_path):
    adata, page = counts(600, 3, 300), ROOT / "docs" / "python.md"
    for number in (1, 2, 3):
        write_10x_folder(
            adata[adata.obs["batch"] == f"batch_{number}"], tmp_path / f"donor{number}"
        )
    settings = os.environ | {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    for command in (
        ["bash", "-ec", examples(page, "sh")],
        [sys.executable, "-c", examples(page, "python")],
    ):
        done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert list(stb.read(tmp_path / "everything.h5ad").obs["batch"].unique()) == [
        "donor1",
        "donor2",
    ]
    assert (tmp_path / "report.html").exists()


def test_the_reference_lists_every_option_command_and_scenario():
    text = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in (*SPECS, *COMMANDS, *SCENARIOS) if f"`{name}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles
            ]
