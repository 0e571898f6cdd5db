"""Stand-ins for the library's objects: runs of MCMC, rankings, optimisers and so on."""
import functools
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from . import _options, _plot, errors
from ._arrays import Array
from ._session import WRAPPERS, Request, Session
from .results import Table


def warn(messages: Sequence[str], depth: int = 3) -> None:
    for message in messages:
        warnings.warn(errors.in_python(message), errors.FitWarning, stacklevel=depth)


def unpacked(results: tuple[Any, ...]) -> Any:
    return results if len(results) > 1 else results[0] if results else None


class Methods:
    """Every method and field that an object has in Lua. Options are keywords."""

    _session: Session

    def _call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        if keywords:
            arguments += (_options.translate(keywords, self._model()),)
        return self._session.call("method", self, name, *arguments)

    def _model(self) -> Any:
        """The model whose outputs the option `output` counts."""
        return None

    def _method(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return unpacked(self._call(name, *map(_options.points, arguments), **keywords))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            value, is_method = self._session.call("field", self, name.removesuffix("_"))
        except errors.InvalidError as slip:
            raise AttributeError(str(slip)) from None
        if value is None and not is_method:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return functools.partial(self._method, name) if is_method else value

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._session.one("names", self)})

    def __repr__(self) -> str:
        return str(self._session.one("text", self))

    def plot(self, kind: str | None = None, *, ax: Any = None, **options: Any) -> Any:
        """Draws on a matplotlib axis, or on a list of them, or in a new figure; gives the axes.

        With `file=`, or without matplotlib, gnuplot draws in the file or the terminal.
        """
        return _plot.plot(self._session, self, kind, ax,
                          _options.translate(options, self._model()))


class Object(Methods):
    """An object of the library, such as a ranking. Its entries count from 0."""

    def __init__(self, session: Session, reference: Any) -> None:
        self._session, self._reference = session, reference

    def _lower(self, session: Session) -> Any:
        if session is self._session:
            return self._reference
        if id(self) not in session.guests:
            stand_in, address = self._visit(session)
            session.guests[id(self)], session.known[address] = (self, stand_in._reference), self
        return session.guests[id(self)][1]

    def _visit(self, session: Session) -> tuple["Object", int]:
        """One like it in another session, and its address there."""
        raise TypeError(f"this {type(self).__name__} cannot be given to another call")

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return int(self._session.one("length", self))

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, slice):
            return [self[i] for i in range(len(self))[key]]
        place = key if isinstance(key, str) else range(len(self))[key] + 1
        try:
            value = self._session.one("field", self, place)
        except errors.InvalidError as slip:
            raise KeyError(str(slip)) from None
        if value is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"cannot pickle this {type(self).__name__}")


def _as_array(operation: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(point: "Point", *other: Any) -> Any:
        values = np.asarray(point)
        return operation(*other, values) if reflected else operation(values, *other)
    return method


class Point:
    """A point of an optimiser. It has its inputs by position and by name, and `**x` works.

    In arithmetic it is an array, as the argument of a function for SciPy is.
    """

    __add__, __radd__ = _as_array(operator.add), _as_array(operator.add, True)
    __sub__, __rsub__ = _as_array(operator.sub), _as_array(operator.sub, True)
    __mul__, __rmul__ = _as_array(operator.mul), _as_array(operator.mul, True)
    __truediv__, __rtruediv__ = _as_array(operator.truediv), _as_array(operator.truediv, True)
    __pow__, __rpow__ = _as_array(operator.pow), _as_array(operator.pow, True)
    __matmul__, __rmatmul__ = _as_array(operator.matmul), _as_array(operator.matmul, True)
    __neg__, __abs__ = _as_array(operator.neg), _as_array(operator.abs)

    _session: Session
    _reference: Any
    _names: list[str]
    _values: list[Any]

    def __init__(self, session: Session, reference: Any) -> None:
        keys, values = session.call("entries", reference)
        names = [key if isinstance(key, str) else "x" if len(keys) == 1 else f"x{key}"
                 for key in keys]
        vars(self).update(_session=session, _reference=reference, _names=names, _values=values)

    def _lower(self, session: Session) -> Any:
        if session is self._session:
            return session.lower(Request(("point", self._reference, self._values)))
        return session.lower(dict(zip(self._names, self._values)))

    def _place(self, key: Any, missing: Callable[[str], Exception]) -> Any:
        if isinstance(key, str) and key not in self._names:
            raise missing(f"the point has no {key!r}, only {', '.join(self._names)}")
        return self._names.index(key) if isinstance(key, str) else key

    def keys(self) -> list[str]:
        return list(self._names)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        has_text = any(isinstance(value, str) for value in self._values)
        return np.array(self._values, dtype or (object if has_text else None))

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, slice):
            return np.array(_copied_point(self._names[key], self._values[key]))
        return self._values[self._place(key, KeyError)]

    def __setitem__(self, key: int | str, value: Any) -> None:
        self._values[self._place(key, KeyError)] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._values[self._place(name, AttributeError)]

    def __setattr__(self, name: str, value: Any) -> None:
        self._values[self._place(name, AttributeError)] = value

    def __repr__(self) -> str:
        return "Point(%s)" % ", ".join(f"{k}={v!r}" for k, v in zip(self._names, self._values))

    def __reduce__(self) -> tuple[Any, ...]:
        return _copied_point, (self._names, list(self._values))


def _copied_point(names: list[str], values: list[Any]) -> Point:
    point = Point.__new__(Point)
    vars(point).update(_session=None, _names=names, _values=values)
    return point


class ParetoSet(Object):
    """The points that no other betters in every objective. `plot()` draws their values."""

    hypervolume: float
    reference: Array

    def __iter__(self) -> Iterator[Point]:
        return super().__iter__()

    def table(self) -> Table:
        """The points and their values."""
        return cast(Table, self._method("table"))


def _table(session: Session, reference: Any) -> Table:
    names, columns, located = session.call("columns", reference)
    table = Table((name, np.array(column)) for name, column in zip(names, columns))
    if located:
        table._located = list(located), [table[name].copy() for name in located[:2]]
    return table


WRAPPERS.update({"": Object, "point": Point, "Pareto set": ParetoSet,
                 "table of columns": _table})
