"""NumPy's arrays and anyone's data frames, in the forms that the library takes.

A tuple in what these return is a call of a function in host.lua.
"""
import datetime
import numbers
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

DURATIONS = datetime.timedelta, np.timedelta64
_DAY = np.timedelta64(1, "D")
_MILLISECONDS_A_DAY = 86_400_000


def is_frame(value: Any) -> bool:
    """Whether it is a data frame, as of pandas or polars, or a structured array."""
    return hasattr(type(value), "columns") or (
        isinstance(value, np.ndarray) and value.dtype.names is not None)


def is_gap(cell: Any) -> bool:
    """Whether it is None, NaN, NaT or pandas's NA, which is not even unequal to itself."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def date_text(moment: Any) -> str:
    """An ISO date, in UTC if it has a time zone."""
    if getattr(moment, "tzinfo", None):
        moment = moment.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return str(np.datetime64(moment, "us")).removesuffix("T00:00:00.000000")


def to_days(duration: Any) -> float:
    return float(np.timedelta64(duration) / _DAY)


def start_of(cell: Any) -> Any:
    """One of pandas's periods, such as a quarter, stands for its first moment."""
    return cell.to_timestamp() if type(cell).__name__ == "Period" else cell


def to_dates(days: Array) -> Array:
    return np.round(days * _MILLISECONDS_A_DAY).astype("datetime64[ms]")


def label(cell: Any) -> str:
    if is_gap(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def _from_objects(cells: list[Any]) -> Any:
    """A vector of numbers or dates if the cells allow, and otherwise a list of text."""
    cells = list(map(start_of, cells))
    gaps = [np.ndim(cell) == 0 and is_gap(cell) for cell in cells]
    kinds = {type(cell) for cell, gap in zip(cells, gaps) if not gap}
    if kinds and all(issubclass(kind, (datetime.date, np.datetime64)) for kind in kinds):
        return lower(np.array(["NaT" if gap else date_text(cell) for cell, gap in zip(cells, gaps)],
                              "datetime64[us]"))
    if kinds and all(issubclass(kind, DURATIONS) for kind in kinds):
        return np.array([np.nan if gap else to_days(cell) for cell, gap in zip(cells, gaps)])
    if all(issubclass(kind, (numbers.Number, np.bool_)) for kind in kinds):
        return np.array([np.nan if gap else cell for cell, gap in zip(cells, gaps)], float)
    return ["" if gap else label(cell) if np.ndim(cell) == 0 else str(cell)
            for cell, gap in zip(cells, gaps)]


def is_categorical(column: Any) -> bool:
    return str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum"))


def lower(value: Any) -> Any:
    """A vector or a matrix. One of contiguous float64 is not copied."""
    if type(value) is np.ndarray and value.dtype == np.float64 and 0 < value.ndim < 3:
        flags = value.flags
        return value if flags.c_contiguous and flags.aligned else np.array(value, order="C")
    if is_categorical(value):
        return [label(cell) for cell in np.asarray(value, object).tolist()]
    if isinstance(value, np.ma.MaskedArray):
        value = (value.astype(float).filled(np.nan) if value.dtype.kind in "biuf"
                 else np.where(value.mask, None, value.data.astype(object)))
    array = np.asarray(value)
    if not 0 < array.ndim < 3:
        raise ValueError(f"expected a vector or a matrix, not an array of shape {array.shape}")
    kind = array.dtype.kind
    if kind in "iuf":
        return lower(array.astype(float, order="C", copy=False))
    if kind == "b":
        return "mask", array.astype(float, order="C")
    if kind == "M":
        return "dates", lower((array.astype("datetime64[us]") - np.datetime64(0, "D")) / _DAY)
    if kind == "m":
        return lower(array / _DAY)
    if kind not in "OSUT":
        raise TypeError(f"expected real numbers, dates or text, not {array.dtype}")
    if array.ndim == 1:
        return _from_objects(array.tolist())
    return "matrix", [_from_objects(column) for column in array.T.tolist()]


def _column(values: Any) -> Any:
    """A model keeps its table, so a column is a copy."""
    column = lower(np.array(values, object) if isinstance(values, (list, tuple)) else values)
    if isinstance(column, list):
        return column if is_categorical(values) else ("text_column", column)
    return column.copy() if isinstance(column, np.ndarray) else column


def lower_frame(frame: Any) -> tuple[Any, ...]:
    """A data frame, a structured array, or a mapping from names to columns, as a table."""
    names = list(frame if isinstance(frame, Mapping)
                 else frame.dtype.names if isinstance(frame, np.ndarray) else frame.columns)
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two columns are named {name!r}")
    return "frame", [str(name) for name in names], [_column(frame[name]) for name in names]
