"""The library's functions. Each has the options that docs/lua gives for gp.NAME."""
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, cast, overload

from . import _frames, _options
from ._arrays import Array
from ._interpreters import pool
from ._kernel import Constructor, Kernel, Param, make
from ._model import Model, Path, Ranking, functions_of
from ._objects import Object, ParetoSet, Point, unpacked
from ._options import keywords
from ._session import Request, Session, library
from ._storage import load_in
from .results import Result, Table


def call(name: str, /, *arguments: Any, **options: Any) -> Any:
    """Calls gp.NAME, in a session of its own."""
    last = [_options.translate(options)] if options else []
    return unpacked(Session().call("call", name, *map(_options.points, arguments), *last))


# Kernels, parameters and priors

def kernel(text: str) -> Kernel:
    """Reads a kernel from text such as "se{length=2} + ou", in which `dims` count from 1."""
    return make("call", "kernel", text)


def define(name: str, formula: str, params: Mapping[str, Any] | None = None, *,
           max_inputs: int | None = None, **options: Any) -> Constructor:
    """Makes a kernel from a formula, with exact derivatives, and adds it to `covary.kernels`."""
    library.define("define", keywords(locals()))
    return Constructor(name)


def define_likelihood(name: str, log_density: str, params: Mapping[str, Any] | None = None, *,
                      support: str | None = None, row_data: str | None = None,
                      **options: Any) -> str:
    """Makes a likelihood from a formula in y, f and its parameters, and gives its name."""
    return library.define("define_likelihood", keywords(locals()))[0]


def load_plugin(path: Path) -> list[Constructor | str]:
    """Loads a plugin. Gives the constructors of its kernels, and the names of its likelihoods."""
    names = library.define("load_plugin", os.path.abspath(path))
    kernels = library.session.one("names", "kernels")
    return [Constructor(name) if name in kernels else name for name in names]


def fixed(value: Any) -> Param:
    """A parameter that is never fitted. A list gives one for each input."""
    return Param("call", "fixed", value)


def param(value: Any = None, *, min: float | None = None, max: float | None = None,
          prior: Param | None = None, name: str | None = None, fixed: bool | None = None,
          **options: Any) -> Param:
    """A parameter with bounds, a prior or a name. Those with one name are tied."""
    given = keywords(locals(), "value")
    return Param("call", "param", given if value is None else (value, given))


def formula(text: str, params: Mapping[str, Any] | None = None) -> Param:
    """A parameter derived from others, as in `formula("exp(a)", {"a": 0})`."""
    return Param("call", "formula", text, params)


def normal(mean: float, sd: float) -> Param:
    return Param("call", "normal", mean, sd)


def lognormal(meanlog: float, sdlog: float) -> Param:
    return Param("call", "lognormal", meanlog, sdlog)


def gamma(shape: float, rate: float) -> Param:
    return Param("call", "gamma", shape, rate)


def half_cauchy(scale: float) -> Param:
    return Param("call", "half_cauchy", scale)


def uniform(low: float, high: float) -> Param:
    return Param("call", "uniform", low, high)


def loguniform(low: float, high: float) -> Param:
    return Param("call", "loguniform", low, high)


# Models

def load(path: Path, *, mean: Any = None, warp: Any = None, scale: Any = None,
         **options: Any) -> Model:
    """Reads a saved model, given any functions that were omitted from it; or a run of MCMC."""
    return cast(Model, load_in(Session(pool.lend_for_model()), path, keywords(locals(), "path")))


def read(path: Path, **options: Any) -> Table:
    """Reads a text file of columns, or a GIS file, as the command line does."""
    return cast(Table, Session().one("read", path, options))


def extract(points: Any, path: Path, *, crs: str | None = None, attribute: str | None = None,
            **options: Any) -> Any:
    """A raster's value at each point, or an attribute of the polygon that holds it."""
    return call("extract", _options.points(points), path, **keywords(locals(), "points", "path"))


def reproject(x: Any, y: Any, from_: str, to: str) -> tuple[Any, Any]:
    """The coordinates in another system. Each is named as in "EPSG:28992" or "EPSG:32609 km"."""
    return cast(tuple[Any, Any], call("reproject", x, y, from_, to))


def experts(x: Any = None, y: Any = None, *, data: Any = None, count: int | None = None,
            **options: Any) -> Model:
    """A mixture of experts, not yet fitted."""
    return cast(Model, call("experts", **keywords(locals())))


def score(y: Any, prediction: Mapping[str, Any]) -> Result:
    """Scores a prediction, by its own distribution, against the values that were then observed.

    The result has `rmse`, `mae`, `log_score`, `crps` and `coverage`, or for classes `accuracy`.
    """
    session, original = getattr(prediction, "_origin", None) or (Session(), {})
    return cast(Result, session.one("score", y, original, prediction))


def periodogram(x: Any = None, y: Any = None, *, data: Any = None, errors: Any = None,
                model: Model | None = None, output: str | int | None = None,
                shortest: float | None = None, longest: float | None = None,
                oversampling: float | None = None, **options: Any) -> Object:
    """The Lomb-Scargle periodogram of data, or of a model's residuals.

    It has `frequency`, `period`, `power`, a table of the highest `peaks`, and `plot()`.
    """
    given = _frames.settle(keywords(locals()))
    if model is not None and "x" in given:
        given["x"] = _options.from_one(given["x"])
    return cast(Object, Session().one("call", "periodogram", _options.translate(given)))


def search(x: Any = None, y: Any = None, *, data: Any = None, kernels: Sequence[Any] | None = None,
           count: int | None = None, seconds: float | None = None, seed: int | None = None,
           **options: Any) -> Ranking:
    """Tries sums, products and changepoints of kernels, and ranks the best, with `r.best` first.

    Ctrl-C gives the best so far.
    """
    given = _frames.settle(keywords(locals()))
    terms = given.pop("terms", None)  # here a count, and no position
    session = Session()
    session.functions = functions_of(given)
    settings = _options.translate(given) | {"terms": terms}
    return cast(Ranking, session.one("call", "search", settings))


def compare(*models: Any, fit: bool | None = None, seed: int | None = None,
            marginal: bool | None = None, **options: Any) -> Ranking:
    """Ranks models or runs of MCMC, which come one by one, in a list, or in a dict by name."""
    given = keywords(locals(), "models")
    listed = models[0] if len(models) == 1 and not isinstance(models[0], Object) else list(models)
    return cast(Ranking, Session().one("call", "compare", listed, given))


# Optimisation

@overload
def minimize(f: Callable[[Point], Any], bounds: Any, *, objectives: Literal[1] | None = None,
             **options: Any) -> tuple[Point | None, float | None, Table]: ...


@overload
def minimize(f: Callable[[Point], Any], bounds: Any, *,
             objectives: Literal[2, 3, 4] | Sequence[str],
             **options: Any) -> tuple[ParetoSet | None, Array | None, Table]: ...


def minimize(f: Callable[[Point], Any], bounds: Any, *, budget: int | None = None,
             seed: int | None = None, objectives: int | Sequence[str] | None = None,
             maximize: bool | str | Sequence[bool | str] | None = None,
             reference: Sequence[float] | Mapping[str, float] | None = None,
             constraints: Any = None, noise: bool | float | Sequence[float] | None = None,
             log: Path | None = None, **options: Any) -> tuple[Any, Any, Table]:
    """Minimises a costly function. Gives the best point, its value and the history.

    With several objectives, it gives the Pareto set, a row of values for each of its points, and
    the history.

    f            Takes a `Point`, which has the inputs by position and by name. If it raises an
                 exception or gives NaN, the failure is recorded and the run goes on.
    bounds       A list, or a dict by name, of entries like (0, 1), (1e-5, 1, {"log": True}),
                 (1, 8, {"integer": True}) or ["oil", "water"].
    budget       Evaluations in all; by default 20, and 10 for each input.
    objectives   How many of f's results to trade off, up to 4, or a list of their names.
    maximize     True for all the objectives, or a flag for each, or the names of some.
    reference    The worst value of each objective that is of any use.
    constraints  A list of texts such as "a + b <= 1", and of functions of a point.
    noise        True for a noisy f, its variance if that is known, or False for an exact one.
    log          A file that has each result at once, and from which the run resumes.
    """
    bounds = _options.listed(bounds)
    return cast(tuple[Point, float, Table], call("minimize", f, **keywords(locals(), "f")))


def design(count: int, bounds: Any, *, constraints: Any = None, existing: Any = None,
           seed: int | None = None, **options: Any) -> Any:
    """Runs that fill the space: a matrix, or if the inputs have names or levels, a `Table`.

    `bounds` and `constraints` are as for `minimize`. The runs keep away from `existing` ones.
    """
    bounds, existing = _options.listed(bounds), _options.points(existing)
    given = _options.translate(keywords(locals(), "count"))
    return Session().one("as_table", Request(("call", "design", count, given)))


def optimizer(bounds: Any, **options: Any) -> Object:
    """An object with `ask` and `tell`, for experiments that run elsewhere."""
    return cast(Object, call("optimizer", bounds=_options.listed(bounds), **options))
