"""Models. The options and methods are those of gp.model, which docs/lua/models.md describes."""
import datetime
import functools
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, cast, overload

import numpy as np

from . import _display, _frames, _options
from ._arrays import Array
from ._interpreters import pool
from ._kernel import Constructor, Kernel, functions_in
from ._objects import Object, warn
from ._options import keywords
from ._sampling import LogLikelihood
from ._session import WRAPPERS, Request, Session
from ._storage import Functions, Stored
from .results import Result, Table

Path = str | PathLike[str]
Span: TypeAlias = float | str | datetime.timedelta | np.timedelta64


def functions_of(options: Mapping[str, Any]) -> Functions:
    """The Python functions among a model's options, as `load` takes them."""
    mean, found = options.get("mean"), functions_in([options.get("kernel")])
    mean = mean.get("f") if isinstance(mean, dict) else mean
    functions = {use: [f for own, f in found if own == use] for use, _ in found}
    return functions | ({"mean": mean} if callable(mean) else {})


def _row_as_table(model: Any, session: Session, x: Any) -> Any:
    """A row of a data frame is one point, though a column of it has the same type."""
    if _options.is_labelled(x) and x.keys().dtype.kind == "O":
        if session.one("first_input", model) in list(x.keys()):
            return {name: [cell] for name, cell in x.items()}
    return x


def _put_in_order(values: dict[str, Any], names: Sequence[str]) -> None:
    for name in filter(values.__contains__, names):
        values[name] = values.pop(name)


def _from_zero(held_out: Result) -> Result:
    for part in [held_out, *held_out.get("outputs", {}).values()]:
        for name in part.keys() & {"row", "fold"}:
            part[name] = part[name].astype(np.intp) - 1
    return held_out


class Model(Stored):
    """A Gaussian-process model, not yet fitted. It copies the rows.

        m = covary.Model(data=frame, x=["depth", "site"], y="catch", likelihood="poisson")
        m.fit()
        p = m.predict(new_frame)

    An option that is None has its default. `covary.help("gp.model")` describes them all.

    x, y        Points, one in each row, and their values; with `data`, the names of columns.
                Several columns of y are several outputs.
    data        A data frame or a dict of columns. Rows with a gap in a used column are skipped.
    kernel      Such as `kernels.se(length=2) + kernels.ou`, or text. The default is a Matern 5/2
                with a length for each input.
    mean        "constant" (the default), "linear", "quadratic", "zero", a number, a function,
                {"terms": ["sqrt(depth)", "site"]}, or {"f": curve, "params": {"slope": 1}}.
    noise       True to fit a variance, False for none, a starting value, `covary.fixed(v)`,
                {"by": "site"} or "varying". It is fitted unless `errors` or `noise_cov` is given.
    errors      A known standard deviation for each row.
    likelihood  "bernoulli", "ordinal", "poisson", "negative_binomial", "binomial", "gamma",
                "tweedie", "beta", "student", or the name of your own. The default is Gaussian.
    transform   "log" or "boxcox", for positive y.
    levels      Columns whose numbers are categories.
    output      The column that names each row's output.
    crs         The coordinates' system, such as "EPSG:28992" or "EPSG:32609 km".
    rasters     Files to take further columns from, such as {"depth": "bathymetry.tif"}.
    curves      True, or the outputs' positions, if each row of y is a whole curve or field. Over 20
                outputs are that by default.
    solver      The default is the cheapest exact one. "approximate" suits large data.
    """

    __getitem__ = None  # type: ignore[assignment]

    def __init__(self, x: Any = None, y: Any = None, *, data: Any = None,
                 kernel: Kernel | Constructor | str | None = None, mean: Any = None,
                 noise: Any = None, errors: Any = None, noise_cov: Any = None,
                 solver: str | None = None, levels: Any = None, output: str | int | None = None,
                 fidelity: bool | None = None, neighbours: int | None = None,
                 rank: int | None = None, metric: str | None = None, process: str | None = None,
                 df: Any = None, transform: Any = None, likelihood: str | None = None,
                 classes: Any = None, exposure: Any = None, inference: str | None = None,
                 zeros: Any = None, zero_probability: Any = None, below: Any = None,
                 above: Any = None, tolerance: float | None = None, trials: Any = None,
                 crs: str | None = None, rasters: Any = None, curves: Any = None,
                 **options: Any) -> None:
        given = _frames.settle(keywords(locals()))
        if type(kernel).__module__.startswith("sklearn."):
            raise TypeError("scikit-learn's kernels are for covary.GPRegressor and GPClassifier; "
                            "a Model takes those of covary.kernels")
        session = Session(pool.lend_for_model())
        made = session.one("call", "model", _options.translate(given))
        Object.__init__(self, session, made._reference)
        session.known[session.one("address", self)] = self
        session.functions = functions_of(given)

    def _model(self) -> "Model":
        return self

    @functools.cached_property
    def _has_categories(self) -> bool:
        return bool(self._session.one("has_categories", self))

    def _points(self, x: Any) -> Any:
        """A category that is given by its position counts from 0."""
        x = x if type(x) is np.ndarray else _row_as_table(self, self._session, x)
        if x is None or not self._has_categories:
            return x
        return Request(("points", self, _options.points(x)))

    def _move(self, session: Session, belongings: Any, data: Any = None) -> "Model":
        """Another session's view of the same model of the engine's."""
        session.hold(self._session.held.values())
        moved: Model = session.one("adopt", self._session.one("pointer", self), belongings, data)
        session.functions = self._functions
        return moved

    def _visit(self, session: Session) -> tuple[Object, int]:
        stand_in = self._move(session, self._session.one("belongings", self) or {})
        return stand_in, session.one("address", stand_in)

    def clone(self) -> "Model":
        """An independent copy, which another thread can use at the same time."""
        copy: Model = self._method("clone")
        belongings = self._session.call("belongings", copy)
        return copy._move(Session(pool.lend_for_model()), *belongings) if belongings[0] else copy

    def __copy__(self) -> "Model":
        """Unlike a clone, it keeps the record of the fit, as a file does."""
        if not self._session.one("is_fitted", self):
            return self.clone()
        copy = cast(Model, self._copy_in(Session()))
        return copy._move(Session(pool.lend_for_model()), *self._session.call("belongings", self))

    def __deepcopy__(self, memo: object) -> "Model":
        return self.__copy__()

    def close(self) -> None:
        """Frees the model's memory now, as the end of a `with` block does."""
        self._call("close")

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _repr_html_(self) -> str:
        return _display.report_html(self._session.one("cells", self))

    def save(self, path: Path, *, omit_functions: bool | None = None, **options: Any) -> "Model":
        """Writes the file that `covary.load`, Lua, C and the command line read."""
        self._call("save", path, **keywords(locals(), "path"))
        return self

    # Parameters and evidence

    def _in_order(self, values: Result) -> Result:
        _put_in_order(values, [param["name"] for param in self._session.one("params", self)])
        return values

    def params(self, *, derived: bool | None = None) -> Result:
        """Each parameter's value by its name, with fixed ones, and if asked, derived ones."""
        return self._in_order(self._method("params", derived=derived))

    def set(self, values: Mapping[str, float] | None = None, /, **more: float) -> "Model":
        """Changes parameters, as in `m.set({"se.length": 2}, noise=0.1)`."""
        self._call("set", {**(values or {}), **more})
        return self

    def kernel(self) -> Kernel:
        """The kernel with the present values written in."""
        kernel: Kernel = self._method("kernel")
        kernel._functions = [(use, f) for use in ("warp", "scale")
                             for f in np.atleast_1d(self._functions.get(use, []))]
        return kernel

    @overload
    def evidence(self, *, terms: Literal[False] = False) -> float: ...
    @overload
    def evidence(self, *, terms: Literal[True]) -> tuple[float, Result]: ...

    def evidence(self, *, terms: bool = False) -> Any:
        """The log marginal likelihood; with `terms`, its fit, complexity and constant too."""
        return self._call("evidence") if terms else self._session.one("evidence", self._reference)

    def gradient(self) -> Result:
        """The derivative of the evidence by each parameter that is not fixed."""
        return self._in_order(self._method("gradient"))

    def log_likelihood(self) -> LogLikelihood:
        """The evidence as a quick function of the parameters, y and the errors, for a sampler."""
        return LogLikelihood(self)

    @overload
    def solver(self, *, reason: Literal[False] = False) -> str: ...
    @overload
    def solver(self, *, reason: Literal[True]) -> tuple[str, str]: ...

    def solver(self, *, reason: bool = False) -> Any:
        """The solver's name; with `reason`, why it was chosen too."""
        return self._call("solver") if reason else self._call("solver")[0]

    def inference(self) -> str:
        """The name of the method of inference in use."""
        return str(self._call("inference")[0])

    def quality(self) -> Result:
        """How far an approximate solver is from the exact answer."""
        return cast(Result, self._method("quality"))

    def bounds(self) -> tuple[float, float]:
        """A lower and an upper bound on the exact evidence."""
        return cast(tuple[float, float], self._call("bounds"))

    def rkhs_norm(self) -> float:
        """The norm of the posterior mean in the kernel's own space."""
        return float(self._method("rkhs_norm"))

    # Fitting

    def fit(self, *, method: str | None = None, restarts: int | None = None,
            seed: int | None = None, checkpoint: Path | None = None, average: bool | None = None,
            **options: Any) -> Result:
        """Fits the parameters in place. After Ctrl-C the model keeps the best point so far.

        The result has `evidence`, `converged`, `aic`, `bic`, `rivals` and `warnings`.

        method      "ml" (the default) or "reml".
        restarts    How many random starts to try; 0 only climbs from the present values.
        checkpoint  A file that keeps the progress, from which the same call goes on.
        average     False predicts at the best parameters alone, not averaging over them.
        """
        fit: Result = self._method("fit", **keywords(locals()))
        warn(fit.get("warnings", ()))
        return fit

    def average(self, on: bool | None = None) -> Result:
        """Whether and how predictions average over the parameters; `on` first changes that."""
        return cast(Result, self._method("average", on))

    def standard_errors(self) -> Result:
        """Those of the parameters, as a fit left them."""
        return self._in_order(self._method("standard_errors"))

    def coefficients(self) -> tuple[Result, Result]:
        """The estimated mean's coefficients, and their standard errors."""
        return cast(tuple[Result, Result], self._call("coefficients"))

    def effects(self) -> Result:
        """For each term of random effects: the table `groups`, and `sd` and `cor` among them."""
        found: Result = self._method("effects")
        for part in found.values():
            part["component"] = part.component - 1
        return found

    def correlations(self) -> Result:
        """What each kernel on categories or outputs says of its levels."""
        found: Result = self._method("correlations")
        for part in found.values():
            part["input"] = part.input if isinstance(part.input, str) else part.input - 1
        return found

    def describe(self) -> list[Result]:
        """A sentence and some figures for each term of the kernel, and for the noise."""
        terms = [Result(term) for term in self._method("describe")]
        for term in terms:
            term["inputs"] = [j - 1 for j in term.get("inputs", ())]
        return terms

    def noise_process(self) -> "Model":
        """The model of the noise's log variance, for `noise="varying"`."""
        return cast(Model, self._method("noise_process"))

    def mcmc(self, *, draws: int | None = None, chains: int | None = None,
             warmup: int | None = None, acceptance: float | None = None, seed: int | None = None,
             marginal: bool | None = None, **options: Any) -> "Draws":
        """Draws the free parameters from their posterior."""
        run: Draws = self._method("mcmc", **keywords(locals()))
        warn(run.warnings)
        return run

    # Predicting

    def predict(self, x: Any, *, cov: bool | None = None, sd: bool | None = None,
                component: int | str | None = None, errors: Any = None, level: float | None = None,
                latent: bool | None = None, output: int | str | None = None, exposure: Any = None,
                derivative: Any = None, best: bool | None = None, exceeds: float | None = None,
                **options: Any) -> Result:
        """The posterior at some points: `mean`, `sd` of the function, and `sd_obs` of new data.

        `x` has a point in each row; a data frame's columns are matched by name. For classes the
        result has `class_` and `probability`, and for several outputs a prediction under each name.

        cov         True adds the function's covariance matrix, as `cov`.
        sd          False gives only the mean, which is faster.
        level       Such as 0.95; adds `lower`, `upper`, `lower_obs` and `upper_obs`.
        component   One term of the kernel's sum, by position or label.
        derivative  The slope along this input, by position or name.
        errors      Standard deviations of the new observations, for `sd_obs`.
        latent      True stays on the scale of the transform or of the likelihood's link.
        best        True predicts at the model's own parameters, with no averaging.
        exceeds     Adds `exceeds`, the probability that the function is above this.
        """
        found: Result = self._method("predict", self._points(x), **keywords(locals(), "x"))
        if "probability" in found:
            self._in_order_of_classes(found)
        return found

    def _in_order_of_classes(self, prediction: Result) -> None:
        names = self._session.one("classes", self)
        for by_class in prediction.values():
            if isinstance(by_class, dict):
                _put_in_order(by_class, names)

    def crs(self) -> str | None:
        """The system of the model's coordinates, if it has one."""
        return cast(str | None, self._method("crs"))

    def raster(self, path: Path, *, like: Path | None = None, grid: Any = None, cell: Any = None,
               extent: Any = None, at: Mapping[str, Any] | None = None, rasters: Any = None,
               mask: Path | None = None, crs: str | None = None, column: str | None = None,
               exceeds: float | None = None, **options: Any) -> "Model":
        """Writes predictions as a GeoTIFF, on the cells of the raster `like` or on a new grid."""
        self._call("raster", path, **keywords(locals(), "path"))
        return self

    def sample(self, x: Any, count: int = 1, *, seed: int | None = None, noise: bool | None = None,
               component: int | str | None = None, errors: Any = None, latent: bool | None = None,
               output: int | str | None = None, approximate: bool | None = None,
               **options: Any) -> Any:
        """Joint draws from the posterior, one in each row; or those of each output or class.

        For curves they are an array by draw, point and output.
        """
        draws = self._method("sample", self._points(x), count, **keywords(locals(), "x", "count"))
        if isinstance(draws, Object):
            return np.array(list(draws))
        return draws - 1 if noise and hasattr(self, "classes") else draws

    def total(self, x: Any, *, weights: Any = None, by: Any = None,
              at: Mapping[str, Any] | None = None, rasters: Any = None, average: bool | None = None,
              exceeds: float | None = None, polygons: Path | None = None,
              attribute: str | None = None, level: float | None = None, draws: int | None = None,
              seed: int | None = None, output: int | str | None = None, **options: Any) -> Any:
        """The weighted sum of the expected y: `mean`, `sd`, `lower`, `upper` and joint `draws`.

        weights  A number, such as a cell's area, or one for each point, or a column's name.
        by       A column's name, or a label for each point. The result then has `group`, and
                 `ratio(a, b)`, `difference(a, b)` and `trend(log=)`.
        exceeds  Adds the probability that the total is above this, and the `area` where y is.
        """
        given = _options.translate(keywords(locals(), "x", "by"), self)
        return self._session.one("method", self, "total", self._points(_options.points(x)),
                                 given | ({} if by is None else {"by": by}))

    def _study(self, name: str, given: dict[str, Any]) -> Any:
        if isinstance(given.get("bounds"), np.ndarray):
            given["bounds"] = given["bounds"].tolist()
        return self._method(name, **given)

    def sobol(self, *, bounds: Any = None, level: float | None = None, draws: int | None = None,
              points: int | None = None, seed: int | None = None, output: int | str | None = None,
              **options: Any) -> Any:
        """Sobol's indices, `first` and `total`, by position and by name, with intervals.

        `bounds` are as for `minimize`, or distributions such as `covary.normal(0, 1)`. The
        intervals are `first_lower` and so on, and `plot()` adds the main effects.
        """
        return self._study("sobol", keywords(locals()))

    def propagate(self, *, bounds: Any = None, probabilities: Any = None,
                  level: float | None = None, draws: int | None = None, points: int | None = None,
                  seed: int | None = None, output: int | str | None = None, **options: Any) -> Any:
        """The function's `mean`, `sd` and `quantiles` over uncertain inputs, with intervals."""
        return self._study("propagate", keywords(locals()))

    def failure(self, *, bounds: Any = None, above: float | None = None, below: float | None = None,
                level: float | None = None, draws: int | None = None, points: int | None = None,
                seed: int | None = None, output: int | str | None = None, **options: Any) -> Result:
        """The `probability` over uncertain inputs that the function passes a threshold."""
        return cast(Result, self._study("failure", keywords(locals())))

    def integral(self, from_: Any, to: Any, *, average: bool | None = None,
                 **options: Any) -> tuple[float, float]:
        """The mean and sd of the function's integral over an interval or a box."""
        return cast(tuple[float, float],
                    self._method("integral", from_, to, **keywords(locals(), "from_", "to")))

    def loo(self) -> Result:
        """Predicts each row from all the others, and scores that.

        The columns are `mean`, `sd`, `residual`, `z` and `row`, the position in the original data.
        The scores are those of `covary.score`.
        """
        return _from_zero(self._method("loo"))

    def cv(self, folds: Any = None, *, refit: bool | Literal["once"] | None = None,
           seed: int | None = None, method: str | None = None, restarts: int | None = None,
           average: bool | None = None, horizon: Span | None = None, origins: Any = None,
           every: Span | None = None, season: Span | Literal[False] | None = None,
           bins: int | None = None, time: str | None = None, blocks: float | bool | None = None,
           space: Any = None, **options: Any) -> Any:
        """The same by folds: a count, a column's name, or a label for each row.

        With `blocks`, a size or True for the fitted range, the folds are made of spatial blocks.

        With a `horizon` such as "28d", it scores forecasts from rolling `origins`, a count or a
        list of times. That result has the tables `by_horizon` and `forecasts`, and `plot`.
        """
        found = self._method("cv", **keywords(locals()))
        if blocks:
            found["space"] = [key if isinstance(key, str) else key - 1 for key in found.space]
        return _from_zero(found) if horizon is None else found

    def ahead(self, span: Span, *, step: Span | None = None, time: str | None = None,
              at: Mapping[str, float | str] | None = None, **options: Any) -> Table:
        """The points that follow the last row, for `predict`. `at` holds other columns still."""
        return cast(Table, self._method("ahead", span, **keywords(locals(), "span")))

    def next(self, count: int | None = None, *, bounds: Any = None,
             goal: Literal["error", "boundary"] | None = None, threshold: float | None = None,
             over: Any = None, distributions: Any = None, pending: Any = None,
             output: str | int | None = None, constraints: Any = None,
             seed: int | None = None, **options: Any) -> Any:
        """The runs that most reduce the error, or that sharpen the boundary at `threshold`.

        They are a matrix, or if the inputs have names, a `Table`. `bounds` are as for `minimize`.
        `distributions` say where it matters, as the `bounds` of `failure` do.
        """
        bounds, over, pending = _options.listed(bounds), *map(_options.points, (over, pending))
        given = _options.translate(keywords(locals()), self)
        return self._session.one("as_table", Request(("method", self, "next", given)))

    def calibrate(self, x: Any = None, y: Any = None, *, data: Any = None, errors: Any = None,
                  noise: Any = None, position: Any = None, unknown: Mapping[str, Any] | None = None,
                  discrepancy: bool | Kernel | str | None = None, **options: Any) -> "Model":
        """A model of observations, whose parameters include this emulator's inputs that they lack.

        Its `mcmc` gives their posterior. `unknown` has priors by name, which are otherwise uniform.
        """
        x, data = map(_options.points, (x, data))
        return cast(Model, self._method("calibrate", **keywords(locals())))

    def output(self, name: str | int) -> "Model":
        """Of curves: an ordinary, fitted model of one output."""
        return cast(Model, self._method("output", _options.from_one(name)))

    def residuals(self, *, seed: int | None = None, **options: Any) -> Array:
        """Each row's quantile residual, which is standard normal if the model is right."""
        return self._method("residuals", **keywords(locals()))

    def misfit(self) -> Result | None:
        """What the report says of overdispersion or excess zeros, if it finds either."""
        found = self._method("misfit")
        return Result(found) if found else None

    # Rows

    def data(self) -> Table:
        """The model's rows."""
        return cast(Table, self._method("data"))

    def add(self, x: Any = None, y: Any = None, *, data: Any = None, errors: Any = None,
            **options: Any) -> "Model":
        """Adds rows, and keeps the parameters."""
        x = self._points(x) if data is None else x
        self._call("add", **keywords(locals()))
        return self

    def observe(self, x: Any = None, y: Any = None, *, derivative: Any = None, from_: Any = None,
                to: Any = None, errors: Any = None, data: Any = None, **options: Any) -> "Model":
        """Adds observed slopes or integrals."""
        x = self._points(x) if data is None else x
        self._call("observe", **keywords(locals()))
        return self

    def remove(self, rows: Any = None, *, numbers: Any = None) -> "Model":
        """Removes rows by position or by a mask, or by the `numbers` in `m.loo().row`."""
        if (rows is None) == (numbers is None):
            raise TypeError("give either rows or numbers")
        with self._session.lock:
            if numbers is not None:
                self._call("remove", {"numbers": np.atleast_1d(numbers) + 1})
            elif np.size(rows) or isinstance(rows, slice):
                self._call("remove", np.atleast_1d(np.arange(1, len(self) + 1)[rows]))
        return self

    # Models made of models

    @property
    def models(self) -> dict[int | str, "Model"]:
        """With more than two classes, the model of each, by position and by name."""
        return {key if isinstance(key, str) else key - 1: part
                for key, part in self.__getattr__("models").items()}

    def expert(self, index: int) -> "Model":
        """A copy of one of a mixture's experts."""
        return cast(Model, self.__getattr__("expert")(_options.from_one(index)))


class Draws(Stored):
    """A run of MCMC. `r.draws[name]`, or `r[name]`, has a parameter's draws."""

    names: Sequence[str]
    draws: Mapping[str, Array]
    warnings: Sequence[str]

    def _model(self) -> Any:
        return Request(("method", self, "model"))

    def predict(self, x: Any, **options: Any) -> Result:
        """The mixture of the predictions at each draw."""
        x = _row_as_table(self._model(), self._session, x)
        points = Request(("points", self._model(), _options.points(x)))
        return cast(Result, self._method("predict", points, **options))

    def continue_(self, *, draws: int | None = None, **options: Any) -> "Draws":
        """Adds draws to the run, by default as many again."""
        self._call("continue", **keywords(locals()))
        warn(self.warnings)
        return self

    def model(self) -> Model:
        """A copy of the model that was sampled."""
        return cast(Model, self._method("model"))

    def save(self, path: Path, *, omit_functions: bool | None = None, **options: Any) -> "Draws":
        """Writes the run with its model, for `covary.load`."""
        self._call("save", path, **keywords(locals(), "path"))
        return self


class Indices(np.ndarray):  # type: ignore[misc]
    """An array with an entry for each input, which also answers to the input's name."""

    names: Sequence[str] = ()

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.names:
            raise KeyError(f"there is no input {key!r}, only {', '.join(self.names)}")
        return np.asarray(self)[self.names.index(key) if isinstance(key, str) else key]


class Sensitivity(Object):
    """The result of `Model.sobol`."""

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        if not isinstance(value, Result):
            return value
        indices = np.array([value[name] for name in self.names], float).view(Indices)
        indices.names = self.names
        return indices

    def __getitem__(self, key: int | slice | str) -> Any:
        return getattr(self, key) if isinstance(key, str) else super().__getitem__(key)


class Ranking(Object):
    """Models or runs, the best first. `r.best` is that model or run, and `r[0]` its row."""

    def __getitem__(self, key: int | slice | str) -> Any:
        row = super().__getitem__(key)
        if isinstance(row, dict) and "index" in row:
            row["index"] -= 1
        return Result(row) if type(row) is dict else row


def _model(session: Session, reference: Any) -> Model:
    model = Model.__new__(Model)
    Object.__init__(model, session, reference)
    return model


WRAPPERS.update({"model": _model, "draws": Draws, "ranking": Ranking, "comparison": Ranking,
                 "sensitivity": Sensitivity})
