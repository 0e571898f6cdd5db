"""Calls into Covary's Lua library, which reads the options and names the results.

Each model, run or optimiser has a Lua interpreter to itself, so that threads do not wait for one
another. In a request, a tuple is a call of a function in host.lua.
"""
import contextlib
import datetime
import numbers
import os
import random
import shutil
import sys
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from . import _arrays, _display, _engine, errors
from ._interpreters import Interpreter, pool
from .results import Result

_PLAIN = frozenset({type(None), bool, int, float, str})

#: What stands for each kind of Lua object, given the session and a reference; "" for the rest.
WRAPPERS: dict[str, Callable[["Session", Any], Any]] = {}


class Request(tuple[Any, ...]):
    """A call of a function in host.lua, whose arguments have yet to be lowered."""

    def _lower(self, session: "Session") -> tuple[Any, ...]:
        return tuple(map(session.lower, self))


class PointFunction:
    """A mean, warp or scale, as the engine calls it."""

    def __init__(self, function: Callable[..., Any], names: list[str]) -> None:
        self.function, self.names = function, names

    def __len__(self) -> int:
        return len(self.names)

    def __call__(self, x: tuple[float, ...], params: tuple[float, ...]) -> list[Any]:
        point = x[0] if len(x) == 1 else np.array(x)
        found = (self.function(point, Result(zip(self.names, params))) if params
                 else self.function(point))
        return [found] if isinstance(found, float) else list(np.ravel(found))


class Session:
    """What a model, say, and all that comes of it have in an interpreter."""

    def __init__(self, interpreter: Interpreter | None = None) -> None:
        self.interpreter = interpreter or pool.lend()
        #: The Python functions that the engine may call, by their ids.
        self.held: dict[int, Any] = {}
        #: By "mean", "warp" and "scale", those of its models, as `load` takes them.
        self.functions: dict[str, Any] = {}
        #: The objects of other sessions that have a stand-in here, by their ids.
        self.guests: dict[int, tuple[Any, Any]] = {}
        self.known: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    @property
    def lock(self) -> Any:
        return self.interpreter.lock

    def call(self, *request: Any) -> tuple[Any, ...]:
        """The results of a function of host.lua."""
        with self.interpreter.lock:
            lowered = tuple([part if type(part) in _PLAIN else self.lower(part)
                             for part in request])
            results, caught = (self._call_with_guests(lowered) if self.guests
                               else self.interpreter.state.call(self, lowered))
        # A search takes Ctrl-C to mean "enough". Other signals, such as alarms, must get through.
        if isinstance(caught, KeyboardInterrupt):
            warnings.warn("interrupted; this is the result so far", errors.FitWarning, stacklevel=4)
        elif caught is not None and not hasattr(caught, "_was_answered"):
            raise caught
        return results

    def one(self, *request: Any) -> Any:
        results = self.call(*request)
        return results[0] if results else None

    def _call_with_guests(self, lowered: tuple[Any, ...]) -> tuple[tuple[Any, ...], Any]:
        with contextlib.ExitStack() as locks:
            for lock in sorted({guest._session.lock for guest, _ in self.guests.values()}, key=id):
                locks.enter_context(lock)
            called = self.interpreter.state.call(self, lowered)
        return called

    def lower(self, value: Any) -> Any:
        """The value in the few forms that the extension module takes."""
        kind = type(value)
        if kind in _PLAIN or kind is _engine.Reference or kind is _CAPSULE:
            return value
        if kind is np.ndarray and value.ndim and not value.dtype.names:
            return _arrays.lower(value)
        if hasattr(kind, "_lower"):
            return value._lower(self)
        if isinstance(value, Mapping):
            return {self.lower(key): self.lower(entry) for key, entry in value.items()}
        if kind is tuple and value and type(value[-1]) is dict:  # as Lua's {0, 1, log = true}
            return self.lower(dict(enumerate(value[:-1], 1)) | value[-1])
        if isinstance(value, (list, tuple, range)):
            return [np.nan if entry is None else self.lower(entry) for entry in value]
        if isinstance(value, _arrays.DURATIONS):
            return _arrays.to_days(value)
        value = _arrays.start_of(value)
        if isinstance(value, (datetime.date, np.datetime64)):
            return np.nan if _arrays.is_gap(value) else _arrays.date_text(value)
        if _arrays.is_frame(value):
            return _arrays.lower_frame(value)
        if isinstance(value, (str, bytes, os.PathLike)):
            return os.fsdecode(value)
        if hasattr(value, "__array__"):
            return _arrays.lower(value) if np.ndim(value) else self.lower(np.asarray(value).item())
        if isinstance(value, numbers.Number) and not isinstance(value, complex):
            return float(value)
        if callable(value):
            self.hold([value])
            return "callable", id(value)
        raise TypeError(f"Covary cannot take a {kind.__name__}")

    def hold(self, functions: Iterable[Any]) -> None:
        self.held.update((id(function), function) for function in functions)

    # The extension module makes results with these.

    def _array(self, memory: Any, rows: int, columns: int, is_date: int, is_mask: int) -> Any:
        array = np.ndarray((rows, columns) if columns >= 0 else rows, float, memory)
        return _arrays.to_dates(array) if is_date else array == 1 if is_mask else array

    def _result(self, reference: _engine.Reference, fields: dict[str, Any]) -> Result:
        result = Result(sorted(fields.items(), key=lambda field: str(field[0])))
        result._origin = self, reference
        return result

    def _kernel(self, capsule: Any) -> Any:
        return WRAPPERS["compiled kernel"](self, capsule)

    def _object(self, reference: _engine.Reference, kind: str, address: int) -> Any:
        if kind not in ("model", "draws"):
            return WRAPPERS.get(kind, WRAPPERS[""])(self, reference)
        made = self.known.get(address)
        if made is None:
            made = self.known[address] = WRAPPERS.get(kind, WRAPPERS[""])(self, reference)
        return made

    def _failure(self, message: bytes, status: str | None, cause: Any) -> BaseException:
        return errors.translate(message.decode(errors="replace"), status, cause)

    # Lua asks for these.

    def _invoke(self, key: int, *arguments: Any) -> dict[Any, Any]:
        """A tuple is several results."""
        try:
            found = self.held[key](*arguments)
            results = found if isinstance(found, tuple) else (found,)
            return dict(enumerate(map(self.lower, results), 1)) | {"n": len(results)}
        except Exception as failure:
            # An optimiser records the failure and goes on.
            failure._was_answered = True  # type: ignore[attr-defined]
            raise

    def _point_function(self, key: int, names: list[str] | None) -> Any:
        function = PointFunction(self.held[key], names or [])
        self.hold([function])
        return _engine.function(function)

    def _seed(self) -> int:
        return random.getrandbits(63)

    def _columns(self) -> int:
        return shutil.get_terminal_size().columns

    def _note(self, text: str) -> None:
        _display.note(text)

    def _print(self, text: str) -> None:
        sys.stdout.write(text)


class Library:
    """The session in which kernels and likelihoods are defined."""

    def __init__(self) -> None:
        self.session = Session(pool.first)
        #: By the name of a kernel or likelihood, the call that brought it in.
        self.definitions: dict[str, tuple[str, Any]] = {}

    def define(self, call: str, argument: Any) -> list[str]:
        """Runs gp.define or its like, and gives the names that it made."""
        with self.session.lock:
            names: list[str] = self.session.one("define", call, argument)
            pool.edition += 1
            self.definitions = self.definitions | {name: (call, argument) for name in names}
            return names

    def restore(self, definitions: dict[str, tuple[str, Any]]) -> None:
        """Brings in what a pickle needs."""
        for name, definition in definitions.items():
            known = self.definitions.get(name)
            if known != definition and not (known and known[0] == "load_plugin"):
                self.define(*definition)


_CAPSULE = type(_engine.function(print))
library = Library()
