"""Writes optima.lua: fits of one small data set, found with SciPy from the formulas alone.

    python3 tests/model/make_optima.py > tests/model/optima.lua
"""

import textwrap
from collections.abc import Callable, Iterable

import numpy as np
from scipy import linalg, optimize, stats

Values = dict[str, float]

generator = np.random.default_rng(4)
x = np.round(np.sort(generator.uniform(0, 12, 40)), 2)
y = np.round(3 + 0.4 * x + 1.5 * np.sin(1.3 * x) + generator.normal(0, 0.3, 40), 2)
d = x[:, None] - x
LINE = np.stack([np.ones_like(x), x], axis=1)


def se(variance: float, length: float) -> np.ndarray:
    return variance * np.exp(-((d / length) ** 2) / 2)


def plain(p: Values) -> np.ndarray:
    return se(p["se.variance"], p["se.length"])


def solve(a: np.ndarray, h: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The evidence, and the coefficients with their covariance."""
    spread = linalg.inv(h.T @ linalg.solve(a, h))
    beta = spread @ h.T @ linalg.solve(a, y)
    return stats.multivariate_normal(h @ beta, a).logpdf(y), beta, spread


def restricted(a: np.ndarray, h: np.ndarray) -> float:
    """The density of the contrasts that the mean cannot reach."""
    z = linalg.null_space(h.T)
    return float(stats.multivariate_normal(cov=z.T @ a @ z).logpdf(z.T @ y))


def hessian(f: Callable[[np.ndarray], float], at: np.ndarray) -> np.ndarray:
    steps = np.diag(at * 1e-3)
    rises = [
        [f(at + a + b) - f(at + a - b) - f(at - a + b) + f(at - a - b) for a in steps]
        for b in steps
    ]
    return np.array(rises) / (4e-6 * np.outer(at, at))


def table(names: Iterable[str], values: Iterable[float]) -> str:
    return "{" + ", ".join(f'["{n}"]={v:.9g}' for n, v in zip(names, values)) + "}"


def write(text: str) -> None:
    print(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    ",
                        break_on_hyphens=False))


def fit(name: str, start: Values, kernel: Callable[[Values], np.ndarray] = plain,
        held: Values | None = None, reml: bool = False,
        prior: Callable[[Values], float] = lambda p: 0) -> None:
    def named(values: np.ndarray) -> Values:
        return dict(zip(start, values)) | (held or {})

    def covariance(values: np.ndarray) -> np.ndarray:
        return kernel(named(values)) + named(values)["noise"] * np.eye(len(x))

    def objective(values: np.ndarray) -> float:
        a = covariance(values)
        return (restricted(a, LINE) if reml else solve(a, LINE)[0]) + prior(named(values))

    best = np.exp(optimize.minimize(
        lambda u: -objective(np.exp(u)), np.log(list(start.values())), method="Nelder-Mead",
        options={"xatol": 1e-8, "fatol": 1e-12, "maxiter": 5000}).x)
    errors = np.sqrt(np.diag(linalg.inv(-hessian(objective, best))))
    evidence, beta, spread = solve(covariance(best), LINE)
    write(f"{name}={{evidence={evidence:.11g}, objective={objective(best):.11g}, "
          f"params={table(named(best), named(best).values())}, errors={table(start, errors)}, "
          f"coefficients={table(['constant', 'x'], beta)}, "
          f"coefficient_errors={table(['constant', 'x'], np.sqrt(np.diag(spread)))}}},")


print("-- Written by make_optima.py.\nreturn {")
for label, column in ("x", x), ("y", y):
    write(f"{label}={{{', '.join(f'{v:g}' for v in column)}}},")
usual = {"se.variance": 1.0, "se.length": 1.0, "noise": 0.1}
fit("ml", usual)
fit("reml", usual, reml=True)
fit("fixed", {"se.variance": 1, "se.length": 1}, held={"noise": 0.2})
fit("bounded", {"se.variance": 1, "noise": 0.1}, held={"se.length": 0.8})
fit("tied", {"se.variance": 1, "reach": 1, "noise": 0.1}, held={"ou.variance": 0.05},
    kernel=lambda p: se(p["se.variance"], p["reach"]) + 0.05 * np.exp(-abs(d) / p["reach"]))
fit("priors", usual, prior=lambda p: float(
    stats.halfcauchy(scale=0.5).logpdf(p["se.variance"])
    + stats.lognorm(0.2, scale=np.exp(0.1)).logpdf(p["se.length"])
    + stats.gamma(3, scale=1 / 10).logpdf(p["noise"])))
fit("reml_prior", usual, reml=True,
    prior=lambda p: float(stats.norm(2, 0.25).logpdf(p["se.length"])))
print("}")
