"""Estimators for scikit-learn, which take the arguments of its own Gaussian processes.

Given one of scikit-learn's kernels, an estimator is the same model as scikit-learn's. Given none,
or one of Covary's, it has the defaults of `covary.Model`: the mean and the noise are estimated.
"""
from typing import Any

import numpy as np

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError("covary's estimators need scikit-learn: pip install scikit-learn",
                              name=missing.name) from missing
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import kernels as theirs
from sklearn.utils import check_random_state, validation
from sklearn.utils.multiclass import check_classification_targets

from ._arrays import Array
from ._model import Model
from ._sklearn_kernels import Translation

_USUAL_ALPHA = 1e-10
_USUAL_OPTIMIZER = "fmin_l_bfgs_b"


def _seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2 ** 31 - 1))


class _Estimator(BaseEstimator):  # type: ignore[misc]
    kernel: Any
    optimizer: str | None
    n_restarts_optimizer: int | None
    random_state: Any
    average: bool | None
    options: dict[str, Any] | None
    _source: Translation | None

    def _validate(self, *data: Any, **checks: Any) -> Any:
        if hasattr(validation, "validate_data"):  # from scikit-learn 1.6 on
            return validation.validate_data(self, *data, dtype=np.float64, **checks)
        return self._validate_data(*data, dtype=np.float64, **checks)

    def _points(self, X: Any) -> Array:
        """scikit-learn's checks take longer than a small prediction, and the engine has its own."""
        is_plain = (type(X) is np.ndarray and X.dtype == np.float64 and X.size > 0
                    and X.shape[1:] == (getattr(self, "n_features_in_", None),))
        if is_plain and not hasattr(self, "feature_names_in_"):
            return X
        return self._validate(X, reset=False)

    def _translation(self, inputs: int, has_noise: bool) -> Translation | None:
        is_theirs = isinstance(self.kernel, theirs.Kernel)
        return Translation(self.kernel, inputs, has_noise) if is_theirs else None

    def _fitted(self, X: Array, y: Array, options: dict[str, Any]) -> Model:
        if self.optimizer not in (None, _USUAL_OPTIMIZER):
            raise ValueError(f"optimizer must be {_USUAL_OPTIMIZER!r} or None; for one of your "
                             "own, use Model.log_likelihood")
        names = getattr(self, "feature_names_in_", None)
        model = Model(X if names is None else dict(zip(names, X.T)), y,
                      **options | (self.options or {}))
        if self.optimizer:
            # scikit-learn predicts at the best parameters alone.
            average = False if self._source and self.average is None else self.average
            model.fit(restarts=self.n_restarts_optimizer, average=average,
                      seed=None if self.random_state is None else _seed(self.random_state))
        return model

    def _evidence(self, models: list[Model], theta: Any, eval_gradient: bool) -> Any:
        """The sum of the models' evidence, at the logs of the parameters."""
        if theta is None and not eval_gradient:
            return sum(model.evidence() for model in models)
        if theta is None:
            raise ValueError("the gradient needs theta")
        value, gradient = 0.0, np.zeros(len(theta))
        for model in models:
            f = model.log_likelihood()
            order = self._source.theta() if self._source else [(name, 1) for name in f.names]
            if len(theta) != len(order):
                raise ValueError(f"theta must have {len(order)} entries, not {len(theta)}")
            places = [f.names.index(name) for name, _ in order]
            powers, params = np.array([power for _, power in order]), f.start
            params[places] = np.exp(powers * theta)
            if not eval_gradient:
                value += f(params)
                continue
            found = f.gradient(params)
            value += found.value
            gradient += (found.params * params)[places] * powers
        return (value, gradient) if eval_gradient else value


class GPRegressor(MultiOutputMixin, RegressorMixin, _Estimator):  # type: ignore[misc]
    """Gaussian-process regression, in place of scikit-learn's GaussianProcessRegressor.

    `kernel` is one of scikit-learn's, one of Covary's, or text. `n_restarts_optimizer=None` lets
    the fit choose its own starts. `options` go to `covary.Model`, as in {"solver": "vecchia"}.
    The fitted model is `model_`. Each column of y gets its own, and `model_` and `kernel_` are then
    lists.
    """

    def __init__(self, kernel: Any = None, *, alpha: Any = _USUAL_ALPHA,
                 optimizer: str | None = _USUAL_OPTIMIZER, n_restarts_optimizer: int | None = None,
                 normalize_y: bool = False, copy_X_train: bool = True, n_targets: int | None = None,
                 random_state: Any = None, average: bool | None = None,
                 options: dict[str, Any] | None = None) -> None:
        self.kernel, self.alpha, self.optimizer = kernel, alpha, optimizer
        self.n_restarts_optimizer, self.normalize_y = n_restarts_optimizer, normalize_y
        self.copy_X_train, self.n_targets, self.random_state = copy_X_train, n_targets, random_state
        self.average, self.options = average, options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False  # until then it predicts from the prior
        return tags

    def _more_tags(self) -> dict[str, bool]:
        return {"requires_fit": False}

    def _errors(self, rows: int) -> Array | None:
        alpha = np.asarray(self.alpha, float)
        if alpha.size not in (1, rows) or not np.all(alpha >= 0):
            raise ValueError(f"alpha must be one variance, or one for each of the {rows} rows")
        if not self._source and alpha.size == 1 and alpha == _USUAL_ALPHA:
            return None
        return np.broadcast_to(np.sqrt(alpha.ravel()), rows)

    def fit(self, X: Any, y: Any) -> "GPRegressor":
        X, y = self._validate(X, y, multi_output=True, y_numeric=True)
        targets = np.array(y, float).reshape(len(y), -1)
        if self.n_targets not in (None, targets.shape[1]):
            raise ValueError(f"y has {targets.shape[1]} targets, but n_targets is {self.n_targets}")
        self._source = source = self._translation(X.shape[1], has_noise=True)
        errors = self._errors(len(X))
        options = ({"kernel": source.kernel, "noise": source.noise, "mean": "zero"} if source
                   else {"kernel": self.kernel, "noise": None if errors is None else True})
        self._centres, self._scales = np.zeros(targets.shape[1]), np.ones(targets.shape[1])
        if self.normalize_y:
            self._centres, spread = targets.mean(0), targets.std(0)
            self._scales = np.where(spread > 10 * np.finfo(float).eps * abs(self._centres),
                                    spread, 1)
        targets = (targets - self._centres) / self._scales
        self._models = [self._fitted(X, column, options | {"errors": errors})
                        for column in targets.T]
        fitted = [source.with_values(model.params()) if source else model.kernel()
                  for model in self._models]
        self.model_: Any = self._models if len(fitted) > 1 else self._models[0]
        self.kernel_: Any = fitted if len(fitted) > 1 else fitted[0]
        self.X_train_ = X.copy() if self.copy_X_train else X
        self.y_train_ = targets.reshape(np.shape(y))
        self.log_marginal_likelihood_value_ = self.log_marginal_likelihood()
        return self

    def log_marginal_likelihood(self, theta: Any = None, eval_gradient: bool = False,
                                clone_kernel: bool = True) -> Any:
        """The evidence, at the fit or at `theta`, which holds the logs of the parameters."""
        if not hasattr(self, "model_"):
            raise NotFittedError("the evidence needs data, so call fit first")
        return self._evidence(self._models, theta, eval_gradient)

    def _each_target(self, inputs: int) -> list[tuple[Model, float, float]]:
        """Each target's model, centre and scale; before a fit, the prior."""
        if hasattr(self, "model_"):
            return list(zip(self._models, self._centres, self._scales))
        source = self._translation(inputs, has_noise=True)
        prior = Model(np.empty((0, inputs)), [], kernel=source.kernel if source else self.kernel,
                      noise=source.noise if source else False, mean="zero")
        return [(prior, 0, 1)] * (self.n_targets or 1)

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean, and if asked its sd or covariance. Those include any fitted noise."""
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        X = self._points(X)
        means, spreads = [], []
        for model, centre, scale in self._each_target(X.shape[1]):
            p = (model.predict(X, cov=True) if return_cov else model.predict(X) if return_std
                 else model.predict(X, sd=False))
            means.append(p["mean"] * scale + centre if self.normalize_y else p["mean"])
            if return_std:
                spreads.append(p["sd_obs"] * scale if self.normalize_y else p["sd_obs"])
            if return_cov:
                np.fill_diagonal(p["cov"], p["sd_obs"] ** 2)
                spreads.append(p["cov"] * scale ** 2)
        found = [parts[0] if len(parts) == 1 else np.stack(parts, -1)
                 for parts in (means, spreads) if parts]
        return tuple(found) if spreads else found[0]

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Joint draws with any fitted noise, one in each column."""
        X, generator = self._points(X), check_random_state(random_state)
        draws = [model.sample(X, n_samples, seed=_seed(generator), noise=True).T * scale + centre
                 for model, centre, scale in self._each_target(X.shape[1])]
        return draws[0] if len(draws) == 1 else np.stack(draws, 1)


class GPClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Gaussian-process classification, in place of scikit-learn's GaussianProcessClassifier.

    The arguments are as for GPRegressor. `max_iter_predict`, `warm_start`, `copy_X_train` and
    `n_jobs` are taken for compatibility, and change nothing.
    """

    def __init__(self, kernel: Any = None, *, optimizer: str | None = _USUAL_OPTIMIZER,
                 n_restarts_optimizer: int | None = None, max_iter_predict: int = 100,
                 warm_start: bool = False, copy_X_train: bool = True, random_state: Any = None,
                 multi_class: str = "one_vs_rest", n_jobs: int | None = None,
                 average: bool | None = None, options: dict[str, Any] | None = None) -> None:
        self.kernel, self.optimizer = kernel, optimizer
        self.n_restarts_optimizer, self.max_iter_predict = n_restarts_optimizer, max_iter_predict
        self.warm_start, self.copy_X_train = warm_start, copy_X_train
        self.random_state, self.multi_class, self.n_jobs = random_state, multi_class, n_jobs
        self.average, self.options = average, options

    def fit(self, X: Any, y: Any) -> "GPClassifier":
        X, y = self._validate(X, y)
        check_classification_targets(y)
        if self.multi_class != "one_vs_rest":
            raise ValueError("multi_class must be 'one_vs_rest'")
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.n_classes_ = len(self.classes_)
        if self.n_classes_ < 2:
            raise ValueError("classification needs 2 or more classes, but y has only 1 class")
        self._source = source = self._translation(X.shape[1], has_noise=False)
        options = ({"kernel": source.kernel, "mean": "zero", "inference": "laplace"} if source
                   else {"kernel": self.kernel})
        self.model_ = self._fitted(X, codes, options | {"likelihood": "bernoulli",
                                                        "classes": range(self.n_classes_)})
        fitted = [source.with_values(model.params()) if source else model.kernel()
                  for model in self._binary_models()]
        self.kernel_: Any = (fitted[0] if len(fitted) == 1
                             else theirs.CompoundKernel(fitted) if source else fitted)
        self.log_marginal_likelihood_value_ = self.log_marginal_likelihood()
        return self

    def _binary_models(self) -> list[Model]:
        if self.n_classes_ == 2:
            return [self.model_]
        return [self.model_.models[k] for k in range(self.n_classes_)]

    def log_marginal_likelihood(self, theta: Any = None, eval_gradient: bool = False,
                                clone_kernel: bool = True) -> Any:
        """The evidence, at the fit or at `theta`; with several classes, the mean of theirs."""
        validation.check_is_fitted(self, "model_")
        models = self._binary_models()
        found = self._evidence(models, theta, eval_gradient)
        return tuple(part / len(models) for part in found) if eval_gradient else found / len(models)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, in a column of its own."""
        validation.check_is_fitted(self, "model_")
        X = self._points(X)
        if self._source and self.n_classes_ > 2:
            # scikit-learn shares out the plain probabilities, not a fitted power of them.
            each = np.column_stack([model.predict(X, sd=False)["mean"]
                                    for model in self._binary_models()])
            return each / each.sum(1, keepdims=True)
        probability = self.model_.predict(X, sd=False)["probability"]
        return np.column_stack([probability[str(k)] for k in range(self.n_classes_)])

    def latent_mean_and_variance(self, X: Any) -> tuple[Array, Array]:
        """Those of the log odds of the second of two classes."""
        validation.check_is_fitted(self, "model_")
        if self.n_classes_ > 2:
            raise ValueError(f"there is one latent function for 2 classes, not {self.n_classes_}")
        p = self.model_.predict(self._points(X))
        return p["latent_mean"], p["latent_sd"] ** 2

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]


# make_pipeline names a step after its class, and a grid search's parameters after the step.

class GaussianProcessRegressor(GPRegressor):
    """GPRegressor under scikit-learn's name."""


class GaussianProcessClassifier(GPClassifier):
    """GPClassifier under scikit-learn's name."""
