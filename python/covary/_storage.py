"""Pickles, which hold the model file, the plugins that it needs and its Python functions."""
import tempfile
from pathlib import Path
from typing import Any

from ._interpreters import pool
from ._kernel import Definitions, mentioned
from ._objects import Object
from ._session import Session, library

#: By "mean", "warp" and "scale", what `load` needs again.
Functions = dict[str, Any]


class Stored(Object):
    """An object that has a file."""

    __iter__ = None  # type: ignore[assignment]

    @property
    def _functions(self) -> Functions:
        return self._session.functions

    def _contents(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "saved.json")
            self._call("save", path, **{"omit_functions": True} if self._functions else {})
            return path.read_text("utf-8", "surrogateescape")

    def __reduce__(self) -> tuple[Any, ...]:
        text = self._contents()
        # A model file carries its own formulas.
        plugins = {name: call for name, call in library.definitions.items()
                   if call[0] == "load_plugin"}
        return _restore, (mentioned(plugins, text), text, self._functions)

    def _copy_in(self, session: Session) -> "Stored":
        return _read(session, self._contents(), self._functions)

    def _visit(self, session: Session) -> tuple[Object, int]:
        stand_in = self._copy_in(session)
        return stand_in, session.one("address", stand_in)


def load_in(session: Session, path: Any, functions: Functions) -> Stored:
    loaded: Stored = session.one("call", "load", path, functions or None)
    session.functions = functions
    return loaded


def _read(session: Session, text: str, functions: Functions) -> Stored:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "saved.json")
        path.write_text(text, "utf-8", "surrogateescape")
        return load_in(session, path, functions)


def _restore(plugins: Definitions, text: str, functions: Functions) -> Stored:
    library.restore(plugins)
    return _read(Session(pool.lend_for_model()), text, functions)
