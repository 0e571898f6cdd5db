"""What pandas and NumPy know of a model's data, and a table of the library cannot hold."""
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _arrays, _options

#: The options that may give columns of `data`, directly or among their own options.
_NAMING = _options.COLUMNS | {"levels", "output", "mean", "terms", "noise", "by", "zeros"}


def _names(table: Any) -> list[Any]:
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    return list(table) if isinstance(table, Mapping) else list(getattr(table, "columns", ()))


def _columns_in(option: str, value: Any) -> Iterator[Any]:
    """The names and positions of columns that an option gives."""
    if isinstance(value, Mapping):
        for key, entry in value.items():
            if option == "levels":
                yield key
            elif key in _NAMING:
                yield from _columns_in(key, entry)
    elif isinstance(value, str) or _options.is_whole(value):
        if option not in _options.NESTED:
            yield value
    elif np.iterable(value) and (option == "x" or option not in _options.COLUMNS):
        for entry in value:
            yield from _columns_in(option, entry)


def _name(key: Any, names: list[Any]) -> Any:
    if not _options.is_whole(key):
        return key
    if key in names and names.index(key) != key:
        raise ValueError(f"{key} is a column's name, but not its position; write '{key}' for the "
                         "name, or give the columns names of text")
    return str(names[key]) if 0 <= key < len(names) else key


def _categories(column: Any, complete: Any = None, ranked: bool = False) -> list[str] | None:
    """Those of one of pandas's categorical columns, in order; given a mask, those of its rows."""
    kind: Any = getattr(column, "dtype", None)
    if not hasattr(kind, "ordered") or ranked and not kind.ordered:
        return None
    cells = np.asarray(kind.categories, object)
    if complete is not None:
        codes = np.asarray(getattr(column, "cat", column).codes)
        cells = cells[np.unique(codes[complete & (codes >= 0)])]
    return [label for label in map(_arrays.label, cells) if label]


def _with_levels(levels: Any, more: dict[str, list[str]]) -> Any:
    if levels is None or isinstance(levels, Mapping):
        return {**more, **(levels or {})}
    listed = [levels] if isinstance(levels, str) or not np.iterable(levels) else list(levels)
    own = listed.pop() if listed and isinstance(listed[-1], dict) else {}
    return *listed, more | own


def _orders(given: Mapping[str, Any], columns: Mapping[str, Any],
            used: Mapping[str, list[Any]]) -> dict[str, Any]:
    """The options `levels` and `classes`, where categorical columns have more to say."""
    takes_all = "x" not in used or used["x"] == ["rest"] and "rest" not in columns
    taken = set(columns if takes_all else ()).union(*used.values()) & set(columns)
    y = columns.get(used["y"][0]) if used.get("y") else given.get("y")
    if not any(map(_arrays.is_categorical, [y, *map(columns.get, taken)])):
        return {}
    # A category whose rows are all skipped for gaps is no level, as in a column of text.
    gaps = [np.asarray(columns[name].isna()) for name in taken if hasattr(columns[name], "isna")]
    complete = ~np.any(gaps, 0)
    ranked = used.get("output", ()) if given.get("fidelity") else ()
    levels = {name: order for name in taken - {*used.get("y", ()), *used.get("levels", ())}
              if (order := _categories(columns[name], complete, name in ranked))}
    found = {"levels": _with_levels(given.get("levels"), levels)} if levels else {}
    if "classes" not in given and given.get("likelihood") == "bernoulli":
        found["classes"] = _categories(y, True)
    if "classes" not in given and given.get("likelihood") == "ordinal":
        found["classes"] = _categories(y, ranked=True)  # a rating that nobody gave keeps its place
    return found


def settle(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A model's options, with categories in their own order and outputs counted from 0."""
    given, y = dict(keywords), keywords.get("y")
    table = given.get("data", given.get("x"))
    names = _names(table)
    columns = {str(name): table[name] for name in names}
    used = {option: [_name(key, names) for key in _columns_in(option, value)]
            for option, value in given.items()
            if option in _NAMING and ("data" in given or option == "levels")}
    if "data" in given and y is None:
        used["y"] = [name for name in columns if name not in used.get("x", ())][-1:]
    given |= _orders(given, columns, used)

    if isinstance(y, (list, tuple)) and y and isinstance(y[0], (list, tuple, np.ndarray)):
        y = np.array(y, object)
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] > 1:
        given["y"] = {k: np.ravel(y[:, k]) for k in range(y.shape[1])}
    return given
