"""From Python's keywords to Lua's options, in which positions count from 1."""
import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _arrays
from ._session import Request, Session

#: The options in which a whole number is the position of an input, a column or a term.
POSITIONS = frozenset({"axis", "by", "component", "derivative", "dims", "levels", "output", "space",
                       "terms"})
#: Those in which it is so only beside `data`.
COLUMNS = frozenset({"x", "y", "errors", "exposure", "trials", "below", "above"})
#: Those that hold further options.
NESTED = frozenset({"mean", "noise", "operator", "zeros"})


class Columns:
    """A mapping that stands for a table, whose order of columns a Lua table would lose."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.columns = columns

    def _lower(self, session: Session) -> Any:
        return _arrays.lower_frame(self.columns)


def points(value: Any) -> Any:
    if type(value) is np.ndarray or not isinstance(value, Mapping) or hasattr(value, "_located"):
        return value
    if rows := [len(cells) for cells in value.values() if np.ndim(cells)]:
        return Columns({name: cells if np.ndim(cells) else [cells] * rows[0]
                        for name, cells in value.items()})
    if any(isinstance(cell, (datetime.date, np.datetime64)) for cell in value.values()):
        return Columns({name: [cell] for name, cell in value.items()})
    return value


def is_labelled(value: Any) -> bool:
    """Whether it is a vector with an index, as pandas's Series is."""
    return getattr(value, "ndim", None) == 1 and hasattr(value, "keys")


def is_whole(value: Any) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def from_one(value: Any) -> Any:
    """A position, or those in a list or among a mapping's keys. Names stay."""
    if is_whole(value):
        if value < 0:
            raise IndexError(f"positions count from 0, so there is no {value}")
        return int(value) + 1
    if isinstance(value, Mapping):
        return {from_one(key): entry for key, entry in value.items()}
    if isinstance(value, tuple) and value and isinstance(value[-1], dict):
        return *map(from_one, value[:-1]), from_one(value[-1])
    if not isinstance(value, str) and np.iterable(value):
        return [from_one(entry) for entry in value]
    return value


def _nested(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: from_one(entry) if key in POSITIONS else
                _nested(entry) if key in NESTED else entry for key, entry in value.items()}
    return type(value)(map(_nested, value)) if type(value) in (list, tuple) else value


def translate(keywords: Mapping[str, Any], model: Any = None) -> dict[str, Any]:
    """None leaves an option at its default, and `from_` is `from`."""
    options = {}
    has_data = keywords.get("data") is not None
    for name, value in keywords.items():
        if value is None:
            continue
        if name == "output" and model is not None and is_whole(value):
            value = Request(("output", model, value))
        elif name in POSITIONS or has_data and name in COLUMNS and (
                name == "x" or is_whole(value)):
            value = from_one(value)
        elif name in NESTED:
            value = _nested(value)
        elif name in ("data", "x", "y", "grid", "outline"):
            value = points(value)
        options[name.removesuffix("_")] = value
    return options


def keywords(scope: dict[str, Any], *positional: str) -> dict[str, Any]:
    """The keywords that a function was given, from its locals(), with those in **options."""
    given = {name: value for name, value in scope.items()
             if value is not None and name != "self" and name not in positional}
    given.update(given.pop("options"))
    return given


def _named(name: str, entry: Any) -> Any:
    if isinstance(entry, Mapping):
        return {"name": name, **entry}
    if isinstance(entry, str) or not np.iterable(entry):
        raise TypeError(f"the bounds of {name} must be (low, high) or a list of words")
    parts = list(entry)
    own = parts.pop() if parts and isinstance(parts[-1], dict) else {}
    return *parts, {"name": name, **own}


def listed(bounds: Any) -> Any:
    """A point has its inputs in the order of the dict, which a Lua table would lose."""
    if isinstance(bounds, Mapping):
        return [_named(name, entry) for name, entry in bounds.items()]
    return bounds.tolist() if isinstance(bounds, np.ndarray) else bounds
