"""Gaussian-process modelling.

    m = covary.Model(x=X, y=y, kernel="se")
    m.fit()
    p = m.predict(X_new)      # p.mean, p.sd, p.sd_obs

`covary.GPRegressor` and `covary.GPClassifier` are estimators for scikit-learn.
`covary.help("nugget")` looks a word up in the manual.
"""
import functools
import os
from typing import TYPE_CHECKING, Any

from . import kernels
from ._functions import call as _call
from ._functions import (compare, define, define_likelihood, design, experts, fixed, formula, gamma,
                         half_cauchy, kernel, load, load_plugin, lognormal, loguniform, minimize,
                         normal, optimizer, param, read, score, search, uniform)
from ._functions import extract, periodogram, reproject
from ._kernel import Constructor, Kernel, Param
from ._model import Draws, Model, Ranking
from ._objects import Object, ParetoSet, Point
from ._sampling import Gradient, LogLikelihood
from ._session import library as _library
from .errors import (Error, FileError, FitWarning, InvalidError, NotDefiniteError, OptionError,
                     OutOfMemoryError, PluginError)
from .kernels import changepoint, group, nonstationary, scale, spectral_mixture, stretch, warp
from .results import Result, Table

if TYPE_CHECKING:
    from .estimators import GaussianProcessClassifier as GaussianProcessClassifier  # noqa: F401
    from .estimators import GaussianProcessRegressor as GaussianProcessRegressor  # noqa: F401
    from .estimators import GPClassifier as GPClassifier  # noqa: F401
    from .estimators import GPRegressor as GPRegressor  # noqa: F401

__all__ = [
    "Constructor", "Draws", "Error", "FileError", "FitWarning", "Gradient", "InvalidError",
    "Kernel", "LogLikelihood", "Model", "NotDefiniteError", "Object", "OptionError",
    "OutOfMemoryError", "Param", "ParetoSet",
    "PluginError", "Point", "Ranking", "Result", "Table",
    "changepoint", "compare", "define", "define_likelihood", "extract", "reproject", "design",
    "experts", "fixed", "formula", "gamma", "get_include", "group", "half_cauchy", "kernel",
    "kernels", "load", "load_plugin", "lognormal", "loguniform", "minimize", "normal", "optimizer",
    "param", "read", "scale", "score", "search", "spectral_mixture", "uniform", "warp",
    "nonstationary", "periodogram", "stretch"]
__version__: str = _library.session.one("constant", "version")


def get_include() -> str:
    """The folder that has covary/plugin.h, for a compiler's -I."""
    return os.path.join(os.path.dirname(__file__), "include")


def help(subject: str | None = None) -> None:
    """Shows the manual on a call, a kernel or a word. Its examples are in Lua."""
    print(_library.session.one("help", subject))


def __getattr__(name: str) -> Any:
    """The estimators, which import scikit-learn; and the rest of gp, such as `variogram`."""
    if name in ("GPRegressor", "GPClassifier", "GaussianProcessRegressor",
                "GaussianProcessClassifier"):
        from . import estimators
        return getattr(estimators, name)
    if name not in _library.session.one("names", "functions"):
        raise AttributeError(f"module 'covary' has no attribute {name!r}")
    return functools.partial(_call, name)
