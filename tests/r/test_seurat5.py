"""The tests that depend on Seurat's version, again on the stack that `make seurat5` makes."""

import os
import subprocess

from tests.support import ROOT, unavailable

STACK = ROOT / "build" / "seurat5"


def test_on_seurat_5(tmp_path):
    if not (STACK / "installed").exists():
        unavailable("There is no Seurat 5 stack. Run `make seurat5`.")
    foreign = ("R_", "PYTEST_", "VIRTUAL_ENV")
    settings = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    settings["PATH"] = f"{STACK / 'bin'}{os.pathsep}{settings['PATH']}"

    def run(command, *words):
        done = subprocess.run(
            [STACK / "bin" / command, *words],
            cwd=ROOT,
            env=settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert run("Rscript", "-e", "cat(packageVersion('Seurat')$major)") == "5"
    # Other files import the benchmarks' peers, which the stack lacks.
    files = [
        path
        for path in sorted((ROOT / "tests").rglob("test_*.py"))
        if "pytest.mark.seurat" in path.read_text() and not path.samefile(__file__)
    ]
    assert ROOT / "tests" / "core" / "test_parity.py" in files
    run("pytest", "-q", "-m", "seurat", "--basetemp", tmp_path, "-p", "no:cacheprovider", *files)
