"""A side of the benchmark of the Python package.

usage: binding_side.py TASK SIDE ROWS_OR_FILE
"""
import functools
import itertools
import math
import sys
import time
import warnings
from typing import Any, Callable

import numpy as np

from jobs import OURS

Step = Callable[[], Any]


def fit(side: str, path: str) -> Step:
    """scikit-learn gets starts from the data's spreads, without which it finds a poor maximum."""
    data = np.loadtxt(path, delimiter=",", skiprows=1)
    x, y = data[:, :-1], data[:, -1]
    if side == OURS:
        from covary import GPRegressor
        return lambda: GPRegressor().fit(x, y).log_marginal_likelihood_value_
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels as k
    theirs = GaussianProcessRegressor(
        y.var() * k.Matern(x.std(0), nu=2.5) + k.WhiteKernel(y.var() / 10))
    return lambda: theirs.fit(x, y - y.mean()).log_marginal_likelihood_value_


def one_point(side: str, rows: str) -> Step:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels as k
    from covary import GPRegressor
    random = np.random.default_rng(1)
    x, at = random.uniform(0, 10, (int(rows), 3)), random.uniform(0, 10, (1, 3))
    kernel = 1.0 * k.RBF(2.0) + k.WhiteKernel(0.1)
    estimator = (GPRegressor(kernel, optimizer=None, average=False) if side == OURS
                 else GaussianProcessRegressor(kernel, optimizer=None)).fit(x, np.sin(x).sum(1))
    return lambda: estimator.predict(at, return_std=True)[1][0]


def sampler(side: str, rows: str) -> Step:
    """Each step is two calls, with other parameters and residuals, so that nothing is kept."""
    random = np.random.default_rng(1)
    n = int(rows)
    t, errors = np.sort(random.uniform(0, n / 10, n)), random.uniform(0.2, 0.4, n)
    trials = [(np.array([1.0, 6.0, 3.0]) * scale, np.sin(t) * scale) for scale in (1, 1.1)]
    if side == OURS:
        import covary
        call = covary.Model(t, 0 * t, errors=errors, kernel="sho", mean="zero").log_likelihood()
        return lambda: sum(itertools.starmap(call, trials))
    import celerite2
    process = celerite2.GaussianProcess(celerite2.terms.RealTerm(a=1, c=1))

    def theirs(params: Any, residuals: Any) -> Any:
        variance, period, quality = params
        process.kernel = celerite2.terms.SHOTerm(sigma=variance ** 0.5, rho=period, Q=quality)
        process.compute(t, yerr=errors, check_sorted=False)
        return process.log_likelihood(residuals)
    return lambda: sum(itertools.starmap(theirs, trials))


def large(task: str, side: str, rows: str) -> Step:
    """As binding.c does."""
    import covary
    x = np.arange(int(rows)) / 10
    y = np.sin(x)
    model = functools.partial(covary.Model, kernel="ou{variance=1, length=5}", noise=0.1,
                              mean="zero")
    if task == "make":
        return lambda: model(x, y).evidence()
    if task == "evaluate":
        return functools.partial(model(x, y).log_likelihood(), [1, 5, 0.1], y)
    m = model(x[:200], y[:200])
    return lambda: m.predict(x).sd[0]


def main(task: str, side: str, argument: str) -> None:
    warnings.simplefilter("ignore")
    makers: dict[str, Callable[[str, str], Step]] = {
        "fit": fit, "one_point": one_point, "sampler": sampler}
    step = makers.get(task, functools.partial(large, task))(side, argument)
    print("ready", flush=True)
    for request in sys.stdin:
        calls, value, start, least = 0, math.nan, time.perf_counter(), float(request)
        while not calls or time.perf_counter() - start < least:
            calls, value = calls + 1, step()
        seconds = (time.perf_counter() - start) / calls / (2 if task == "sampler" else 1)
        print(seconds, float(value), f"Python {sys.version.split()[0]}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
