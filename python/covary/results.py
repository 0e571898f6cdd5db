"""Named results, and tables."""
from typing import Any

import numpy as np

from . import _arrays, errors


class Result(dict[str, Any]):
    """A dict whose entries are also attributes. `p.class_` is `p["class"]`."""

    __slots__ = ("_origin",)
    _origin: tuple[Any, Any]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name.removesuffix("_")]
        except KeyError as missing:
            raise AttributeError(*missing.args) from None

    def __missing__(self, name: str) -> Any:
        """The library knows a near miss, and that `se.length` may stand for `se.length[1]`."""
        if isinstance(name, str) and hasattr(self, "_origin"):
            session, reference = self._origin
            try:
                value = session.one("field", reference, name)
            except errors.InvalidError as slip:
                raise KeyError(str(slip)) from None
            if value is not None and name + "[1]" in self:
                return value
        raise KeyError(f"there is no {name!r}, only {', '.join(map(str, self)) or 'nothing'}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in self if str(name).isidentifier())]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class Table(Result):
    """Columns by name, in order. `pandas.DataFrame(table)` makes a data frame of it."""

    __slots__ = ("_located",)
    #: From a GIS file: the names of its coordinates and their system, and their values as read.
    _located: tuple[list[str], list[Any]]

    def _lower(self, session: object) -> Any:
        about, read = getattr(self, "_located", ((), ()))
        if about and all(name in self and np.array_equal(self[name], values, equal_nan=True)
                         for name, values in zip(about, read)):
            return "located", _arrays.lower_frame(self), *about
        return _arrays.lower_frame(self)

    def __reduce__(self) -> tuple[Any, ...]:
        state = (None, {"_located": self._located}) if hasattr(self, "_located") else None
        return type(self), (dict(self),), state
