"""A peer's side of a benchmark, run in that peer's environment. sides.py describes the exchange.

usage: peer.py PEER JOB_AS_JSON
"""
import ctypes
import functools
import importlib.metadata
import json
import math
import operator
import re
import sys
import time
from pathlib import Path
from typing import Any, Callable

import numpy as np

Job = dict[str, Any]
Params = dict[str, Any]
Step = Callable[[], float]


def load(job: Job) -> tuple[Any, Any]:
    table = np.loadtxt(job["path"], delimiter=",", skiprows=1)
    return np.ascontiguousarray(table[:, :-1]), np.ascontiguousarray(table[:, -1])


def compose(terms: Any, factor: Callable[[str, Params], Any],
            scale: Callable[[Any, Any], Any] = operator.mul) -> Any:
    """A sum of products. Each product's first factor holds its variance."""
    def product(term: Any) -> Any:
        factors = [factor(name, params) for name, params in term.items()]
        variance = next(params["variance"] for params in term.values() if "variance" in params)
        return scale(variance, functools.reduce(operator.mul, factors))

    return functools.reduce(operator.add, map(product, terms))


def scikit_learn(job: Job) -> Step:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels as k

    makers: dict[str, Callable[[Params], Any]] = {
        "se": lambda p: k.RBF(p["length"]),
        "matern52": lambda p: k.Matern(p["length"], nu=2.5),
        "periodic": lambda p: k.ExpSineSquared(p["length"], p["period"]),
        "rq": lambda p: k.RationalQuadratic(p["length"], p["alpha"]),
    }
    x, y = load(job)
    kernel = compose(job["terms"], lambda name, p: makers[name](p)) + k.WhiteKernel(job["noise"])
    if job["task"] == "fit":
        fitter = GaussianProcessRegressor(kernel)
        return lambda: float(fitter.fit(x, y - y.mean()).log_marginal_likelihood_value_)
    gp = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y)
    theta = kernel.theta
    return lambda: float(gp.log_marginal_likelihood(theta, True, clone_kernel=False)[0])


def george(job: Job) -> Step:
    from george import GP, kernels as k

    x, y = load(job)
    makers: dict[str, Callable[[Params], Any]] = {
        "se": lambda p: k.ExpSquaredKernel(np.square(p["length"]), ndim=x.shape[1]),
        "matern52": lambda p: k.Matern52Kernel(np.square(p["length"]), ndim=x.shape[1]),
        "periodic": lambda p: k.ExpSine2Kernel(2 / p["length"] ** 2, math.log(p["period"])),
        "rq": lambda p: k.RationalQuadraticKernel(math.log(p["alpha"]), p["length"] ** 2),
    }
    gp = GP(compose(job["terms"], lambda name, p: makers[name](p)),
            white_noise=math.log(job["noise"]), fit_white_noise=True)
    gp.compute(x)
    theta = gp.get_parameter_vector()

    def step() -> float:
        gp.set_parameter_vector(theta)
        evidence = gp.log_likelihood(y)
        gp.grad_log_likelihood(y)
        return float(evidence)

    return step


def gpytorch(job: Job) -> Step:
    import torch
    from gpytorch import distributions, kernels as k, likelihoods, settings

    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(job["threads"])
    x, y = map(torch.from_numpy, load(job))

    def factor(name: str, p: Params) -> Any:
        length = torch.tensor(p["length"], dtype=torch.float64)
        if name == "periodic":
            return k.PeriodicKernel().initialize(lengthscale=length**2, period_length=p["period"])
        if name == "rq":
            return k.RQKernel().initialize(lengthscale=length, alpha=p["alpha"])
        kind = {"se": k.RBFKernel, "matern52": k.MaternKernel}[name]
        return kind(ard_num_dims=length.numel()).initialize(lengthscale=length)

    kernel = compose(job["terms"], factor, lambda v, f: k.ScaleKernel(f).initialize(outputscale=v))
    likelihood = likelihoods.GaussianLikelihood().initialize(noise=job["noise"])
    mean, params = torch.zeros_like(y), [*kernel.parameters(), *likelihood.parameters()]

    def step() -> float:
        # Its fast computations are iterative approximations; without them it takes the Cholesky.
        with settings.fast_computations(False, False, False), settings.debug(False):
            evidence = likelihood(distributions.MultivariateNormal(mean, kernel(x))).log_prob(y)
            torch.autograd.grad(evidence, params)
        return float(evidence.item())

    return step


def tinygp(job: Job) -> Step:
    import jax

    jax.config.update("jax_enable_x64", True)
    from tinygp import GaussianProcess, kernels as k, transforms

    dense: dict[str, Callable[[Params], Any]] = {
        "se": lambda p: transforms.Linear(1 / p["length"], k.ExpSquared()),
        "matern52": lambda p: transforms.Linear(1 / p["length"],
                                                k.Matern52(distance=k.L2Distance())),
        "periodic": lambda p: k.ExpSineSquared(p["period"], gamma=2 / p["length"] ** 2),
        "rq": lambda p: k.RationalQuadratic(p["length"], k.L2Distance(), p["alpha"]),
    }
    series = {"ou": k.quasisep.Exp, "matern32": k.quasisep.Matern32,
              "matern52": k.quasisep.Matern52}

    def evidence(params: Any, x: Any, y: Any) -> Any:
        terms, noise = params
        if job["solver"] != "statespace":
            kernel = compose(terms, lambda name, p: dense[name](p))
            return GaussianProcess(kernel, x, diag=noise).log_probability(y)
        [(name, p)] = terms[0].items()
        kernel = series[name](scale=p["length"], sigma=p["variance"] ** 0.5)
        return GaussianProcess(kernel, x, diag=noise, assume_sorted=True).log_probability(y)

    x, y = load(job)
    terms = [{name: {key: np.array(v, float) for key, v in p.items()} for name, p in term.items()}
             for term in job["terms"]]
    args = jax.device_put(((terms, job["noise"]), x.squeeze(), y))
    compiled = jax.jit(jax.value_and_grad(evidence)).lower(*args).compile()
    return lambda: float(jax.block_until_ready(compiled(*args))[0])


def celerite2(job: Job) -> Step:
    from celerite2 import GaussianProcess, terms as k

    def term(name: str, p: Params) -> Any:
        if name == "ou":
            return k.RealTerm(a=p["variance"], c=1 / p["length"])
        return k.SHOTerm(sigma=p["variance"] ** 0.5, rho=p["period"], Q=p["quality"])

    x, y = load(job)
    times, diagonal = x.ravel(), np.full(len(y), job["noise"])
    gp = GaussianProcess(compose(job["terms"], term, lambda _, scaled: scaled))

    def step() -> float:
        gp.compute(times, diag=diagonal, check_sorted=False)
        return float(gp.log_likelihood(y))

    return step


def pandas(job: Job) -> Step:
    from pandas import read_csv

    return lambda: float(read_csv(job["path"], float_precision="round_trip")["y"].iloc[-1])


def describe_blas() -> str:
    """From the libraries that the work has really loaded."""
    maps, found = Path("/proc/self/maps").read_text(), []
    for path in sorted(set(re.findall(r"/\S*/libopenblas\S*", maps))):
        blas = ctypes.CDLL(path)
        blas.openblas_get_config.restype = ctypes.c_char_p
        found += [blas.openblas_get_config().decode(), f"{blas.openblas_get_num_threads()} threads"]
    for code in sorted(set(re.findall(r"/libmkl_(def|mc\d*|avx\w*)\.", maps))):
        found.append(f"MKL, with its {code} code")
    if "torch" in sys.modules:
        found.append(f"{sys.modules['torch'].get_num_threads()} threads")
    return "; ".join(found)


def main(peer: str, job: Job) -> None:
    prepare = {"scikit-learn": scikit_learn, "george": george, "GPyTorch": gpytorch,
               "tinygp": tinygp, "celerite2": celerite2, "pandas": pandas}[peer]
    step, version = prepare(job), importlib.metadata.version(peer)
    print("ready", flush=True)
    for request in sys.stdin:
        start, calls, spent = time.perf_counter(), 0, -1.0
        while spent < float(request):
            value, calls = step(), calls + 1
            spent = time.perf_counter() - start
        print(spent / calls, value, f"version {version}; {describe_blas()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
