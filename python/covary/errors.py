"""Covary's exceptions and warnings. Each is also one of Python's or NumPy's own."""
import re

from numpy.linalg import LinAlgError


class Error(Exception):
    """The base of the errors that Covary raises."""


class InvalidError(Error, ValueError):
    """An argument or the data is wrong. The message counts rows and columns from 1."""


class OptionError(Error, TypeError):
    """A call was given an option that it does not have."""


class NotDefiniteError(Error, LinAlgError):  # type: ignore[misc]
    """The covariance matrix is not positive definite at these parameters."""


class OutOfMemoryError(Error, MemoryError):
    """The work needs more memory than there is."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class PluginError(Error, ImportError):
    """A file is no plugin, or a faulty one."""


class FitWarning(UserWarning):
    """A fit or a run of MCMC ended, but its result needs a look."""


_BY_STATUS: dict[str | None, type[Error]] = {
    "not_definite": NotDefiniteError, "no_memory": OutOfMemoryError, "io": FileError,
    "bad_plugin": PluginError, "unknown_option": OptionError}


def in_python(message: str) -> str:
    """Respells the names of Lua's calls, and leaves what the message quotes."""
    def respell(found: re.Match[str]) -> str:
        return {"gp.model": "covary.Model", "gp.": "covary.", "= true": "= True",
                "= false": "= False"}.get(found[0], found[0][0] + "." if found[1] else found[0])
    return re.sub(r"(?<!\w)'[^']*'|\bgp\.model\b|\bgp\.|= true\b|= false\b|\b([mkreo]:)(?=[a-z])",
                  respell, message)


def translate(message: str, status: str | None, cause: BaseException | None) -> BaseException:
    """The exception for a failure. `cause` is the last that Python code raised beneath it."""
    if cause is not None and (status in ("cancelled", "callback") or message == repr(cause)):
        return cause
    if "unknown option '" in message:
        status = "unknown_option"
    error = _BY_STATUS.get(status, InvalidError)(in_python(message))
    error.__cause__ = cause
    return error
