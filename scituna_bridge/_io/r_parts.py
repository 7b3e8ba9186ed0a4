"""An AnnData as the parts from which _r/*_object.R build an R object, and back.

cells, genes     names
obs, var         tables without row names
matrices         genes by cells, under R's names for them (counts, logcounts, data)
reductions       each with `scores` and perhaps `loadings`
obsm, varm       what is not a reduction
obsp, varp       sparse matrices
extras           altExps or further assays, each with its own genes, var and matrices
uns              metadata or misc; its `anndata_layout` records Python's names and types
"""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._blocks import Matrix, dense
from .._data.expression import holds_counts
from .._errors import InputError, listing
from .._streamed import Streamed, repeated_names_allowed
from .r_types import describe, restore
from .storable import Storable, distinct, warn_of

_LAYOUT = "anndata_layout"
_OWN_NAME = "anndata_name"  # a column for the names that Seurat does not allow
_LOGS = {"sce": "logcounts", "seurat": "data"}
_SEURAT_LAYERS = ("counts", "data", "scale.data")
_SEURAT_COLUMNS = ("orig.ident", "nCount_RNA", "nFeature_RNA")


def _loadings_key(embedding: str) -> str:
    return "PCs" if embedding == "X_pca" else f"{embedding.removeprefix('X_')}_loadings"


def _is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "iuf"


def _result_stems(uns: dict[str, Any]) -> list[str]:
    return [key for key, item in uns.items() if isinstance(item, dict) and "merges" in item]


def _matrix_names(slots: dict[str, Any], kind: str, notes: list[str]) -> dict[str | None, str]:
    """R's name for each layer, and for X under None."""
    logs = _LOGS[kind]
    names: dict[str | None, str] = {name: name for name in slots["layers"]}
    if logs not in names:
        names |= {name: logs for name in _LOGS.values() if name in names}
    if "X" not in slots:
        return names
    name = "counts" if holds_counts(slots["X"]) else logs
    rival = next((layer for layer, taken in names.items() if taken == name), None)
    if rival is not None and name == logs and _result_stems(slots["uns"]):
        (names[rival],) = distinct([f"{logs}.input"], names.values())
        notes.append(f"X is {logs!r}, so the layer {rival!r} is named {names[rival]!r}")
    elif rival is not None:
        (name,) = distinct(["X"], names.values())
    return {None: name} | names


def _seurat_name(name: str, what: str) -> str:
    return (re.sub("[_|]", "-", name) if what == "gene" else name) or what


def _axis(table: pd.DataFrame, kind: str, what: str, notes: list[str]) -> tuple[Any, pd.DataFrame]:
    given = [str(name) for name in table.index]
    names, table = given, table.reset_index(drop=True)
    if kind == "seurat":
        names = distinct(_seurat_name(name, what) for name in given)
        if changed := [pair for pair in zip(given, names, strict=True) if pair[0] != pair[1]]:
            notes.append(
                f"Seurat needs other names for {len(changed):,} {what}s, such as "
                f"{changed[0][1]!r} for {changed[0][0]!r} (the column {_OWN_NAME} keeps them)"
            )
            table[_OWN_NAME] = given
    return np.array(names, dtype=object), table


def _aligned(arrays: dict[str, Any], slot: str, notes: list[str]) -> dict[str, Any]:
    notes += [f"{slot}[{key!r}] is left out" for key, item in arrays.items() if item.ndim > 2]
    return {
        key: item.reset_index(drop=True) if isinstance(item, pd.DataFrame) else item
        for key, item in arrays.items()
        if item.ndim <= 2
    }


def _graphs(arrays: dict[str, Matrix]) -> dict[str, Matrix]:
    return {key: sparse.csc_matrix(item, dtype=np.float64) for key, item in arrays.items()}


def _experiment(
    slots: dict[str, Any], matrices: dict[str, Matrix], kind: str, notes: list[str]
) -> dict[str, Any]:
    genes, var = _axis(slots["var"], kind, "gene", notes)
    return {
        "genes": genes,
        "var": var,
        "varm": _aligned(slots.get("varm", {}), "varm", notes),
        "varp": _graphs(slots.get("varp", {})),
        "matrices": {name: matrix.T for name, matrix in matrices.items()},
    }


def _alone(matrix: Matrix, kind: str) -> dict[str, Matrix]:
    return {"counts" if holds_counts(matrix) else _LOGS[kind]: matrix}


def to_parts(data: Streamed, kind: str) -> dict[str, Any]:
    storable = Storable(for_r=True)
    slots, notes = storable.slots(Streamed(data.load())), storable.notes
    types = describe(slots)
    taken = ["RNA"] if kind == "seurat" else []

    def claim(name: str) -> str:
        if kind == "seurat":
            name = re.sub(r"^(?![A-Za-z])", "X", re.sub(r"[^A-Za-z0-9._]", ".", name))
        taken.extend(distinct([name], taken))
        return taken[-1]

    names = _matrix_names(slots, kind, notes)
    values = {key: slots["X"] if key is None else slots["layers"][key] for key in names}
    extras = {}
    if kind == "seurat":
        if not names or min(len(slots["obs"]), len(slots["var"])) < 2:
            raise InputError("A Seurat object needs a matrix of at least two cells and two genes.")
        if not {"counts", "data"} & set(names.values()):
            names[next(iter(names))] = "data"
        for key, name in names.items():
            if name == "scale.data":
                values[key] = dense(values[key])
            elif name not in _SEURAT_LAYERS:
                names[key] = claim(name)
                layer, genes = _alone(values.pop(key), kind), {"var": slots["var"][[]]}
                extras[names[key]] = _experiment(genes, layer, kind, [])
    raw = claim("raw") if "raw" in slots else None
    if raw:
        extras[raw] = _experiment(slots["raw"], _alone(slots["raw"]["X"], kind), kind, [])

    reductions, embeddings = {}, {}
    for key in [key for key, item in slots["obsm"].items() if _is_numeric(item) and item.size]:
        stem = key.removeprefix("X_") or key
        name = claim(stem.upper() if kind == "sce" and stem != key else stem)
        embeddings[name], reductions[name] = key, {"scores": slots["obsm"].pop(key)}
        loadings: Any = slots["varm"].get(_loadings_key(key))
        if _is_numeric(loadings) and loadings.shape[1] == reductions[name]["scores"].shape[1]:
            reductions[name]["loadings"] = slots["varm"].pop(_loadings_key(key))
    graphs = {claim(key): key for key in slots["obsp"]}

    parts = _experiment(slots, {names[key]: item for key, item in values.items()}, kind, notes)
    parts["cells"], parts["obs"] = _axis(slots["obs"], kind, "cell", notes)
    for column in [*(f"{stem}_used" for stem in _result_stems(slots["uns"])), "highly_variable"]:
        if column in parts["var"] and parts["var"][column].dtype == bool:
            parts["variable"] = parts["var"][column].to_numpy()
    matrices = {name: key for key, name in names.items()}
    layout = {"matrices": matrices, "raw": raw, "obsm": embeddings, "obsp": graphs, "types": types}
    held = np.array([*parts["matrices"], *extras], dtype=object)
    obsm = _aligned(slots["obsm"], "obsm", notes)
    warn_of(notes)
    return parts | {
        "reductions": reductions,
        "obsm": obsm,
        "obsp": _graphs({name: slots["obsp"][key] for name, key in graphs.items()}),
        "extras": extras,
        "uns": slots["uns"] | {_LAYOUT: {"held": held, "python": json.dumps(layout)}},
    }


def _own_name(own: Any, name: str, what: str) -> str:
    """The name from before Seurat, unless it has been changed in R since."""
    stems = (name, re.sub(r"\.\d+$", "", name))
    return own if isinstance(own, str) and _seurat_name(own, what) in stems else name


def _annotations(table: pd.DataFrame | None, names: Any, length: int, what: str) -> pd.DataFrame:
    if table is None or not table.shape[1]:
        table = pd.DataFrame(index=range(length))
    names = [str(name) for name in (range(length) if names is None else names)]
    if _OWN_NAME in table:
        names = [_own_name(*pair, what) for pair in zip(table.pop(_OWN_NAME), names, strict=True)]
    return table.set_axis(names)


def _gene_slots(parts: dict[str, Any]) -> dict[str, Any]:
    matrices = list(parts["matrices"].values())
    n_genes = matrices[0].shape[0] if matrices else len(parts["var"])
    var = _annotations(parts.get("var"), parts["genes"], n_genes, "gene")
    return {"var": var, "varm": _indexed(parts.get("varm"), var.index)}


def _indexed(arrays: dict[str, Any] | None, index: pd.Index) -> dict[str, Any]:
    return {
        key: item.set_axis(index) if isinstance(item, pd.DataFrame) else item
        for key, item in (arrays or {}).items()
    }


def _loadings(reduction: dict[str, Any], genes: Any) -> Matrix | None:
    """With zeros for the genes that the reduction did not use, as scanpy has them."""
    loadings, used = reduction.get("loadings"), reduction.get("genes")
    if loadings is None or genes is None or not _is_numeric(loadings):
        return None
    if used is None or np.array_equal(used, genes):
        return loadings if len(loadings) == len(genes) else None
    table = pd.DataFrame(loadings, index=used)
    if not table.index.is_unique or not table.index.isin(genes).any():
        return None
    return table.reindex(genes, fill_value=0).to_numpy()


def _expression(parts: dict[str, Any], layout: dict[str, Any], assay: str | None) -> dict[str, Any]:
    """X, the layers and raw."""
    slots: dict[str, Any] = {}
    matrices = {name: item.T for name, item in parts["matrices"].items()}
    n_cells = None if parts["cells"] is None else len(parts["cells"])
    for name, extra in parts.get("extras", {}).items():
        matrix = next(iter(extra["matrices"].values())).T
        if name == layout.get("raw") and n_cells in (None, matrix.shape[0]):
            slots["raw"] = _gene_slots(extra) | {"X": matrix}
        elif np.array_equal(extra["genes"], parts["genes"]) and n_cells == matrix.shape[0]:
            matrices[name] = matrix
        else:
            parts["notes"].append(f"{name!r}, whose genes or cells differ, is left out")
    keys = layout.get("matrices", {})
    preferred = [assay if parts["kind"] == "sce" else None]
    preferred += [name for name, key in keys.items() if key is None]
    if not keys or None in keys.values():
        preferred += ["counts", *_LOGS.values(), *matrices]
    if main := next((name for name in preferred if name in matrices), None):
        slots["X"] = matrices.pop(main)
    layers = distinct(keys.get(name) or name for name in matrices)
    return slots | {"layers": dict(zip(layers, matrices.values(), strict=True))}


def from_parts(parts: dict[str, Any], assay: str | None) -> AnnData:
    uns, notes = parts.get("uns") or {}, parts["notes"]
    layout = json.loads(uns.pop(_LAYOUT)["python"][0]) if _LAYOUT in uns else {}
    left_out = parts.get("left_out")
    notes += [f"{what} is left out" for what in ([] if left_out is None else left_out)]
    if not parts["matrices"] and not layout:
        raise InputError(f"The object has no whole matrix of expression. Notes: {listing(notes)}.")

    slots = _expression(parts, layout, assay) | _gene_slots(parts)
    n_cells = slots["X"].shape[0] if "X" in slots else len(parts["obs"])
    obs = _annotations(parts.get("obs"), parts["cells"], n_cells, "cell")
    if layout and parts["kind"] == "seurat":
        given = layout["types"]["items"]["obs"]["columns"]
        obs = obs.drop(columns=[c for c in _SEURAT_COLUMNS if c in obs and c not in given])
    elif parts.get("variable") is not None and "highly_variable" not in slots["var"]:
        slots["var"]["highly_variable"] = parts["variable"]

    obsm = dict(parts.get("obsm") or {})
    for name, reduction in parts.get("reductions", {}).items():
        usual = name if name.startswith("X_") else f"X_{name.lower()}"
        (key,) = distinct([layout.get("obsm", {}).get(name, usual)], obsm)
        if "scores" in reduction:
            obsm[key] = reduction["scores"]
        if (loadings := _loadings(reduction, parts["genes"])) is not None:
            slots["varm"][_loadings_key(key)] = loadings
        if key == "X_pca" and not layout and np.size(reduction.get("stdev", [])) > 1:
            uns.setdefault("pca", {"variance": reduction["stdev"] ** 2})
    graphs = layout.get("obsp", {})
    slots |= {
        "obs": obs,
        "obsm": _indexed(obsm, obs.index),
        "obsp": {graphs.get(name, name): item for name, item in parts.get("obsp", {}).items()},
        "varp": parts.get("varp") or {},
        "uns": uns,
    }
    warn_of(notes)
    with repeated_names_allowed():
        return AnnData(**restore(slots, layout.get("types", {})))
