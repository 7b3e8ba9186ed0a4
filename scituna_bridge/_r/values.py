"""Arrays, tables and nested mappings, to R and back.

anndata2ri carries the sparse matrices. Its other converters lose repeated names, the order of
factors and missing values, so those go through values.R.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata2ri import scipy2ri
from rpy2 import rinterface
from scipy import sparse

from .._blocks import Array
from .._errors import InputError
from .embedded import call

_NA_INTEGER = -(2**31)
_NA_REAL = np.array(0x7FF80000000007A2).view(np.float64)
_LARGEST_EXACT = 2**53


def _texts(values: Any) -> Any:
    missing = rinterface.NA_Character
    return rinterface.StrSexpVector([text if isinstance(text, str) else missing for text in values])


def _vector(values: Array, missing: Array | None = None) -> Any:
    """Whole numbers take the first of R's integers, doubles and text that holds them exactly."""
    kind = values.dtype.kind
    largest = max(-int(values.min()), int(values.max())) if kind in "iu" and values.size else 0
    if kind not in "biuf" or largest > _LARGEST_EXACT:
        texts = values.astype(str).astype(object) if kind in "iu" else values
        return _texts(texts if missing is None else np.where(missing, np.nan, texts))
    if kind == "f" or largest >= -_NA_INTEGER:
        vector, dtype, na = rinterface.FloatSexpVector, np.float64, _NA_REAL
    else:
        vector = rinterface.BoolSexpVector if kind == "b" else rinterface.IntSexpVector
        dtype, na = np.int32, np.array(_NA_INTEGER)  # type: ignore[assignment]
    values = values if missing is None else np.where(missing, na, values.astype(dtype))
    values = np.ascontiguousarray(values, dtype)
    return vector.from_memoryview(values.data) if values.size else vector([])


def _column(values: pd.Series) -> Any:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy(np.int32)
        levels = _texts(map(str, values.cat.categories))
        ordered = bool(values.cat.ordered)
        return call("values.R", "as_factor", _vector(codes + 1, codes < 0), levels, ordered)
    missing = values.isna().to_numpy()
    if hasattr(values.dtype, "numpy_dtype") and values.dtype.kind in "biuf":
        return _vector(values.to_numpy(values.dtype.numpy_dtype, na_value=0), missing)
    return _vector(values.to_numpy(), missing)


def _named_list(items: Mapping[str, Any]) -> Any:
    result = rinterface.ListSexpVector(list(items.values()))
    result.do_slot_assign("names", _texts(items))
    return result


def _table(table: pd.DataFrame) -> Any:
    if not table.index.is_unique:  # which R's row names must be
        table = table.reset_index(allow_duplicates=True)
    is_numbered = table.index.equals(pd.RangeIndex(len(table)))
    names = rinterface.NULL if is_numbered else _texts(map(str, table.index))
    columns = _named_list({str(name): _column(values) for name, values in table.items()})
    return call("values.R", "as_table", columns, len(table), names)


def to_r(value: Any) -> Any:
    if value is None:
        return rinterface.NULL
    if isinstance(value, Mapping):
        return _named_list({key: to_r(item) for key, item in value.items()})
    if isinstance(value, pd.DataFrame):
        return _table(value)
    if sparse.issparse(value):
        if value.nnz >= -_NA_INTEGER:
            raise InputError(
                f"A matrix has {value.nnz:,} values, more than a sparse matrix in R can hold. "
                "Write .h5ad or .zarr, or fewer genes."
            )
        # A copy, since the converter sorts in place.
        matrix = sparse.csc_matrix(value).astype(np.float64)
        matrix.indices, matrix.indptr = (
            part.astype(np.int32, copy=False) for part in (matrix.indices, matrix.indptr)
        )
        return scipy2ri.converter.py2rpy(matrix)
    array = np.asarray(value)
    if array.dtype.names:
        return _table(pd.DataFrame({name: array[name].ravel() for name in array.dtype.names}))
    vector = _vector(array.ravel("F"))
    if array.ndim > 1:
        vector.do_slot_assign("dim", rinterface.IntSexpVector(array.shape))
    return vector


def _numbers(vector: Any, dtype: type) -> Array:
    """A view of R's own memory."""
    if len(vector):
        return np.asarray(vector)
    return np.empty(tuple(vector.do_slot("dim")) if "dim" in vector.list_attrs() else 0, dtype)


def _unpacked(packed: Any) -> Array:
    data, (count,), missing = packed
    text = np.asarray(data).tobytes().decode(errors="backslashreplace")
    texts = np.array(text.split("\0")[:count], dtype=object)
    texts[_numbers(missing, np.int32) - 1] = np.nan
    return texts


def _with_missing(values: Array, is_logical: bool) -> Any:
    missing = values == _NA_INTEGER
    values = values != 0 if is_logical else values
    if not missing.any():
        return values
    if values.ndim > 1:
        return np.where(missing, np.nan, values)
    return (pd.arrays.BooleanArray if is_logical else pd.arrays.IntegerArray)(values, missing)


def _items(names: Any, nodes: Any, where: str, notes: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for position, (name, node) in enumerate(zip(names, nodes, strict=True), start=1):
        key = name if isinstance(name, str) and name else str(position)
        place = f"{where}[{key!r}]" if where else key
        if key in found:
            key = f"{key}.{position}"
            notes.append(f"a second {place} is named {key!r}")
        if node[0][0] == "other":
            notes.append(f"{place} ({node[1][0]}) is left out")
        else:
            found[key] = _decoded(node, place, notes)
    return found


def _decoded(node: Any, where: str, notes: list[str]) -> Any:
    (kind,), *parts = node
    null = rinterface.NULL
    match kind:
        case "double":
            return _numbers(parts[0], np.float64)
        case "integer" | "logical":
            return _with_missing(_numbers(parts[0], np.int32), kind == "logical")
        case "array":
            texts = _unpacked(parts[0])
            return texts if parts[1] is null else texts.reshape(tuple(parts[1]), order="F")
        case "sparse":
            return scipy2ri.converter.rpy2py(parts[0])
        case "factor":
            codes = np.maximum(_numbers(parts[0], np.int32), 0) - 1
            return pd.Categorical.from_codes(codes, _unpacked(parts[1]), ordered=parts[2][0])
        case "changed":
            notes.append(f"{where} ({parts[0][0]}) becomes text")
            return _decoded(parts[1], where, notes)
        case "list":
            names = [None] * len(parts[0]) if parts[1] is null else _unpacked(parts[1])
            return _items(names, parts[0], where, notes)
        case "table":
            index = pd.RangeIndex(parts[2][0]) if parts[3] is null else _unpacked(parts[3])
            return pd.DataFrame(_items(_unpacked(parts[0]), parts[1], where, notes), index=index)
    return None


def from_r(value: Any, notes: list[str]) -> Any:
    """Arrays may share R's memory. What is changed or left out is named in `notes`."""
    return _decoded(call("values.R", "tagged", value), "", notes)
