"""Covary's exceptions and warnings. Each is also one of Python's or NumPy's own."""
import errno
import os
import re

from numpy.linalg import LinAlgError


class Error(Exception):
    """The base of the errors that Covary raises."""


class InvalidError(Error, ValueError):
    """An argument or the data is wrong. Beside "row 5", which counts from 1, is its index."""


class OptionError(Error, TypeError):
    """A call was given an option that it does not have."""


class NotDefiniteError(Error, LinAlgError):  # type: ignore[misc]
    """The covariance matrix is not positive definite at these parameters."""


class OutOfMemoryError(Error, MemoryError):
    """The work needs more memory than there is."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class PluginError(Error, ImportError):
    """A file is no plugin, or a faulty one."""


class FitWarning(UserWarning):
    """A fit or a run of MCMC ended, but its result needs a look."""


_BY_STATUS: dict[str | None, type[Error]] = {
    "not_definite": NotDefiniteError, "no_memory": OutOfMemoryError, "io": FileError,
    "bad_plugin": PluginError, "unknown_option": OptionError, "missing_file": MissingFileError}


#: Lua's spellings and Python's. Kernel text is the same in both, so its braces stay.
_SPELLINGS = {
    "gp.model": "covary.Model", "gp.": "covary.", "= true": "= True", "= false": "= False",
    "derivative = {1, 1}": "derivative=[0, 0]",
    "{{2}, {-1, derivative = 1}}": '[(2,), (-1, {"derivative": 0})]',
    "{{0, 1}}": "[(0, 1)]", "{low, high}": "(low, high)", "{levels = {...}}": '{"levels": [...]}',
    "{slope = 1}": '{"slope": 1}', "as in {length = 1}": 'as in {"length": 1}',
    "{1, min = 0, max = 2}": '(1, {"min": 0, "max": 2})',
    "{constant = gp.normal(0, 10)}": '{"constant": covary.normal(0, 10)}',
    "classes = {...}": "classes=[...]", 'zeros={"hurdle"}': 'zeros="hurdle"',
    "m:mcmc{marginal = true}": "m.mcmc(marginal=True)",
    "must be a table,": "must be a list or a dict,"}
_LUA = re.compile("|".join([
    r"(?<!\w)'[^']*'",
    *(r"(?<!\w)" * lua[0].isalpha() + re.escape(lua) for lua in _SPELLINGS),
    r"\b(?P<object>[mkreo]):(?=[a-z])",
    r"levels = \{(?P<column>[^{}]+) = \{CHEAP, COSTLY\}\}",
    r"\b(?:row|column|input|component|derivative names) (?P<position>[1-9]\d*)\b(?!\.\d)"]))


def _respell(found: re.Match[str]) -> str:
    if found["object"]:
        return found["object"] + "."
    if found["column"]:
        return f"levels={{{found['column']!r}: [CHEAP, COSTLY]}}"
    if found["position"]:
        return f"{found[0]} (index {int(found['position']) - 1})"
    return _SPELLINGS.get(found[0], found[0])


def in_python(message: str) -> str:
    """Respells Lua's advice, and gives each position its index. What is quoted stays."""
    return _LUA.sub(_respell, message)


def translate(message: str, status: str | None, cause: BaseException | None) -> BaseException:
    """The exception for a failure. `cause` is the last that Python code raised beneath it."""
    if cause is not None and (status in ("cancelled", "callback") or message == repr(cause)):
        return cause
    if "unknown option '" in message:
        status = "unknown_option"
    if status == "io" and message.endswith(os.strerror(errno.ENOENT)):
        status = "missing_file"
    error = _BY_STATUS.get(status, InvalidError)(in_python(message))
    error.__cause__ = cause
    return error
