"""The evidence as a likelihood for emcee, dynesty, PyMC and their like."""
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _arrays, _engine, _options
from ._arrays import Array

if TYPE_CHECKING:
    from ._model import Model


class Gradient(NamedTuple):
    """A log likelihood and its derivatives. Those that were not asked for are None."""

    value: float
    #: By each parameter, in its own units.
    params: Array
    #: By each y.
    y: Array
    #: By the variance of each row's noise. That by `errors` is 2 * errors * noise.
    noise: Array


def _vector(given: Any, size: int, what: str) -> Array:
    if type(given) is not np.ndarray or given.dtype.kind != "f":
        if isinstance(given, np.ma.MaskedArray):
            given = _arrays.lower(given)  # in which what is masked is NaN, and so an error
        elif np.iscomplexobj(given):
            raise TypeError(f"{what} must be real numbers, not complex ones")
    vector = np.ascontiguousarray(given, float)
    if vector.shape != (size,):
        raise ValueError(f"{what} must have the shape ({size},), not {np.shape(given)}")
    return vector


class LogLikelihood:
    """`f(params, y, errors)` is a model's evidence with these, on the model's own inputs.

    `params` has a value for each of `f.names`, in its own units: in that order, or by name in a
    dict or a Series. `errors` may be one number. What is None stays as in the model, which does not
    change. The result is -inf outside the parameters' bounds, and where the covariance matrix is
    not positive definite. Priors are not included.
    """

    def __init__(self, model: "Model") -> None:
        self._model = own = model.clone()
        self._session = own._session
        self._pointer, self._rows = own._session.one("pointer", own), len(own)
        free = [param for param in own._session.one("params", own) if not param.get("fixed")]
        #: The parameters that are not fixed.
        self.names: list[str] = [param["name"] for param in free]
        #: Their values in the model.
        self.start: Array = np.array([param["value"] for param in free])
        self._own = [self.start.copy(), *own._session.call("observed", own)]
        self._changed = [False, False, False]

    def __repr__(self) -> str:
        return f"<log likelihood of {self._rows} rows, in {', '.join(self.names)}>"

    def _in_order(self, params: Any) -> Any:
        if not (isinstance(params, Mapping) or _options.is_labelled(params)
                and any(name in params for name in self.names)):
            return params
        for name in self.names:
            if name not in params:
                raise ValueError(f"params has no {name!r}; it needs {', '.join(self.names)}")
        return [params[name] for name in self.names]

    def _evaluate(self, params: Any, y: Any, errors: Any, *slopes: Array | None) -> float:
        if hasattr(params, "keys"):
            params = self._in_order(params)
        if isinstance(errors, (float, int, np.number)):
            errors = np.full(self._rows, errors)
        given = [None if params is None else _vector(params, len(self.names), "params"),
                 None if y is None else _vector(y, self._rows, "y"),
                 None if errors is None else _vector(errors, self._rows, "errors")]
        with self._session.interpreter.lock:
            for i, changed in enumerate(self._changed):
                if given[i] is not None:
                    self._changed[i] = True
                elif changed:
                    given[i] = self._own[i]
            return _engine.evaluate(self._session, self._pointer, *given, *slopes)

    def __call__(self, params: Any = None, y: Any = None, errors: Any = None) -> float:
        return self._evaluate(params, y, errors)

    def gradient(self, params: Any = None, y: Any = None, errors: Any = None, *,
                 noise: bool = False) -> Gradient:
        """The same with its derivatives: by the parameters, by y if that is given, and by the
        noise if `errors` is given or `noise` is true."""
        slopes = (np.empty(len(self.names)), None if y is None else np.empty(self._rows),
                  np.empty(self._rows) if noise or errors is not None else None)
        return Gradient(self._evaluate(params, y, errors, *slopes), *slopes)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._session.lock:
            self()  # which brings back the model's own values
            return LogLikelihood, (self._model._method("clone"),)
