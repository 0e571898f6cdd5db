"""Writes reference.lua: Laplace's method on small data, by SciPy from the textbook formulas.

    python3 tests/likelihood/make_reference.py > tests/likelihood/reference.lua
"""

import textwrap
from typing import Any

import numpy as np
from scipy import integrate, linalg, optimize, special, stats

generator = np.random.default_rng(7)
ROWS, DF, SCALE = 16, 3, 0.2
x = np.round(generator.uniform(0, 6, ROWS), 2)
exposure = np.round(generator.uniform(0.5, 4, ROWS), 1)
truth = 0.5 + np.sin(1.2 * x)
scattered = np.round(truth + generator.normal(0, 0.15, ROWS) + 2.5 * (np.arange(ROWS) % 6 == 1), 2)
at = np.array([0.4, 3.3, 9])


def kernel(a: Any, b: Any) -> Any:
    r = np.sqrt(3) * abs(a[:, None] - b) / 1.5
    return 2 * (1 + r) * np.exp(-r)


def log_p(name: str, y: Any, f: Any, e: Any) -> Any:
    if name == "bernoulli":
        return special.log_expit((2 * y - 1) * f)
    if name == "poisson":
        return stats.poisson.logpmf(y, e * np.exp(f))
    return stats.t.logpdf(y, DF, f, SCALE)


def slopes(name: str, y: Any, f: Any) -> tuple[Any, Any]:
    if name == "bernoulli":
        return y - special.expit(f), special.expit(f) * special.expit(-f)
    if name == "poisson":
        return y - exposure * np.exp(f), exposure * np.exp(f)
    a, r = DF * SCALE**2, y - f
    return (DF + 1) * r / (a + r**2), (DF + 1) * (a - r**2) / (a + r**2) ** 2


def average(g: Any, mean: float, sd: float) -> float:
    return float(integrate.quad(lambda z: g(mean + sd * z) * stats.norm.pdf(z), -12, 12,
                                points=range(-11, 12), epsabs=0, epsrel=1e-12, limit=500)[0])


def case(name: str, y: Any, new_y: list[float]) -> dict[str, Any]:
    """The unknowns are u, with g = L u, and then a constant and a slope with flat priors."""
    root, line = linalg.cholesky(kernel(x, x), lower=True), np.stack([x**0, x], axis=1)
    design, prior = np.hstack([root, line]), np.diag([1.0] * ROWS + [0, 0])

    def hessian(v: Any) -> Any:
        return prior + design.T * slopes(name, y, design @ v)[1] @ design

    def gradient(v: Any) -> Any:
        return prior @ v - design.T @ slopes(name, y, design @ v)[0]

    def loss(v: Any) -> Any:
        return v @ prior @ v / 2 - log_p(name, y, design @ v, exposure).sum()

    start = np.append(linalg.solve(root, truth), [0, 0])
    v = optimize.minimize(loss, start, jac=gradient, hess=hessian, method="trust-exact").x
    for _ in range(3):
        v -= linalg.solve(hessian(v), gradient(v))

    def with_coefficients(beta: Any) -> Any:
        w = np.append(v[:ROWS], beta)
        for _ in range(30):
            w[:ROWS] -= linalg.solve(hessian(w)[:ROWS, :ROWS], gradient(w)[:ROWS])
        return w

    def evidence(w: Any) -> Any:
        return -loss(w) - np.linalg.slogdet(hessian(w)[:ROWS, :ROWS])[1] / 2

    def evidence_slopes(beta: Any) -> Any:
        return [sum(weight * evidence(with_coefficients(beta + k * step))
                    for k, weight in [(-2, 1), (-1, -8), (1, 8), (2, -1)]) / 12e-3
                for step in 1e-3 * np.eye(2)]

    # Under heavy tails the coefficients stay at the joint mode.
    if name != "student":
        v = with_coefficients(optimize.root(evidence_slopes, v[ROWS:], tol=1e-11).x)
    h, cross = hessian(v), linalg.solve(root, kernel(x, at)).T
    to_new = np.hstack([cross, np.stack([at**0, at], axis=1)])
    mean = to_new @ v
    sd = np.sqrt(2 - (cross**2).sum(1) + np.diag(to_new @ linalg.solve(h, to_new.T)))
    link = {"bernoulli": special.expit, "poisson": np.exp}.get(name, lambda f: f)
    first = np.array([average(link, m, s) for m, s in zip(mean, sd)])
    second = np.array([average(lambda f: link(f) ** 2, m, s) for m, s in zip(mean, sd)])
    slope, curvature = slopes(name, y, design @ v)
    cavity = 1 / (1 / np.diag(design @ linalg.solve(h, design.T)) - curvature)

    def log_density(seen: float, m: float, s: float, e: float) -> Any:
        return np.log(average(lambda f: np.exp(log_p(name, seen, f, e)), m, s))

    return {"y": y, "evidence": evidence(v),
            "coefficients": v[ROWS:], "errors": np.sqrt(np.diag(linalg.inv(h))[ROWS:]),
            "latent_mean": mean, "latent_sd": sd, "mean": first, "sd": np.sqrt(second - first**2),
            "new_y": np.array(new_y), "nonconcave": (curvature < 0).sum(),
            "log_score": np.mean([log_density(*one, 1) for one in zip(new_y, mean, sd)]),
            "loo": np.array([log_density(*one) for one in zip(
                y, design @ v - cavity * slope, np.sqrt(cavity), exposure)])}


def lua(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={lua(entry)}" for key, entry in value.items()) + "}"
    return "{" + ", ".join(map(lua, value)) + "}" if np.ndim(value) else f"{value:.12g}"


print("-- Written by make_reference.py.")
print(textwrap.fill("return " + lua({
    "x": x, "exposure": exposure, "at": at,
    "bernoulli": case("bernoulli", generator.binomial(1, special.expit(2 * truth - 1)), [1, 0, 1]),
    "poisson": case("poisson", generator.poisson(exposure * np.exp(truth)), [0, 12, 2]),
    "student": case("student", scattered, [1, 4, -2]),
}), 100, subsequent_indent="  ", break_on_hyphens=False))
