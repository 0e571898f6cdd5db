"""Prints reference.txt: the bundled kernels and their derivatives, from the textbook formulas in
mpmath.

usage: python3 make_reference.py > reference.txt

A line is: name, inputs, the count of parameters, their values, the two points (or r2 for a
profile), the value, a profile's slope, and the derivative for each parameter (nan where none).
"""

from itertools import product
from typing import Callable, Sequence

from mpmath import acos, besselk, cos, exp, fdot, gamma, mp, mpf, nan, pi, sin, sqrt

mp.dps = 120
STEP = mpf(10) ** -30
Numbers = Sequence[mpf]
Formula = Callable[..., mpf]


def matern(r: mpf, nu: mpf) -> mpf:
    z = sqrt(2 * nu) * r
    return 2 ** (1 - nu) / gamma(nu) * z**nu * besselk(nu, z) if r else mpf(1)


def periodic(a: Numbers, b: Numbers, period: mpf, *lengths: mpf) -> mpf:
    return exp(-2 * sum((sin(pi * (x - y) / period) / n) ** 2 for x, y, n in zip(a, b, lengths)))


def cosine(a: Numbers, b: Numbers, *periods: mpf) -> mpf:
    return cos(2 * pi * sum((x - y) / p for x, y, p in zip(a, b, periods)))


def linear(a: Numbers, b: Numbers, *center: mpf) -> mpf:
    return sum((x - c) * (y - c) for x, y, c in zip(a, b, center))


def sho(a: Numbers, b: Numbers, period: mpf, q: mpf) -> mpf:
    x, h = 2 * pi * abs(a[0] - b[0]) / period, sqrt(1 - 1 / (4 * q * q))
    return (exp(-x / (2 * q)) * (cos(h * x) + (sin(h * x) / h if h else x) / (2 * q))).real


def fbm(a: Numbers, b: Numbers, hurst: mpf) -> mpf:
    d = [x - y for x, y in zip(a, b)]
    return (fdot(a, a) ** hurst + fdot(b, b) ** hurst - fdot(d, d) ** hurst) / 2


def nngp(a: Numbers, b: Numbers, weight: mpf, bias: mpf, depth: mpf) -> mpf:
    def layer(k: mpf, u: mpf, v: mpf) -> mpf:
        t = acos(max(-1, min(1, k / sqrt(u * v)))) if u * v else 0
        return bias + weight / (2 * pi) * sqrt(u * v) * (sin(t) + (pi - t) * cos(t))

    k, u, v = (bias + weight * fdot(x, y) / len(a) for x, y in ((a, b), (a, a), (b, b)))
    for _ in range(int(depth)):
        k, u, v = layer(k, u, v), layer(u, u, u), layer(v, v, v)
    return k


def random_effects(a: Numbers, b: Numbers, *p: mpf) -> mpf:
    """By the Cholesky factor of the correlations, which has a row for each coefficient."""
    n = len(a)
    given = [[], *([c] for c in p[n:2 * n])]
    for slope, partial in zip([2, 3, 3], p[3 * n:3 * n + n * (n - 1) // 2]):
        given[slope].append(partial)
    root = []
    for partials in given:
        row, rest = [], mpf(1)
        for partial in partials:
            row.append(partial * rest)
            rest *= sqrt(1 - partial**2)
        root.append([*row, rest] + [0] * (n - len(row)))
    za, zb = ([1, *(r * (v - c) for r, v, c in zip(p, x, p[2 * n:]))] for x in (a, b))
    return sum(fdot(za, factor) * fdot(zb, factor) for factor in zip(*root))


def slopes(f: Formula, at: Numbers, count: int) -> list[mpf]:
    """The value, then derivatives for the first `count` arguments, by tiny forward steps."""
    found = [f(*at)]
    for i, x in enumerate(at):
        step = STEP * (x or 1)
        moved = [*at[:i], x + step, *at[i + 1:]]
        found.append((f(*moved) - found[0]) / step if i < count else nan)
    return found


def show(name: str, inputs: int, params: Sequence[float], numbers: Sequence[mpf]) -> None:
    print(name, inputs, len(params), *(f"{float(x)!r}" for x in (*params, *numbers)))


def profile(name: str, f: Formula, shapes: Sequence[float], r2s: Sequence[float]) -> None:
    for params, r2 in product([(x,) for x in shapes] or [()], r2s):
        found = slopes(lambda s, *p: f(sqrt(s), *p), [mpf(x) for x in (r2, *params)], 2)
        show(name, 1, params, [r2, found[0], found[1] if r2 else nan, *found[2:]])


def pair(name: str, f: Formula, sets: list, points: list, fitted: int = 9) -> None:
    for params, (a, b) in product(sets, points):
        x, y = [mpf(v) for v in a], [mpf(v) for v in b]
        found = slopes(lambda *p: f(x, y, *p), [mpf(v) for v in params], fitted)
        show(name, len(a), params, [*a, *b, *found])


R2 = [0, 1e-20, 1e-4, 0.7, 30, 400]
profile("se", lambda r: exp(-r * r / 2), [], R2)
profile("ou", lambda r: exp(-r), [], R2)
profile("matern32", lambda r: matern(r, mpf(1.5)), [], R2)
profile("matern52", lambda r: matern(r, mpf(2.5)), [], R2)
profile("spherical", lambda r: 1 - 1.5 * r + r**3 / 2 if r < 1 else 0, [], [*R2, 0.999])
profile("rq", lambda r, a: (1 + r * r / (2 * a)) ** -a, [0.01, 1.3, 200, 1e13], R2)
profile("powexp", lambda r, p: exp(-(r**p)) if r else 1, [0.05, 1.2, 2], R2[:-1])
profile("matern", matern, [0.05, 0.1, 0.5, 1, 2.5, 7.3, 500, 1000], [1e-45, *R2])

PLANE = [((0.3, -1.2), (2.5, 0.4)), ((1.5, 2), (1.5, 2)), ((1.5, 2), (-1.5, -2)), ((0, 0), (0, 0))]
LATE = [((1700000003.25, 1), (1700000000.5, 2))]
ORIGIN = [((0, 0), (1, 2))]
LAGS = [((1.7e9,), (1.7e9 + t,)) for t in (0, 1e-5, 0.11, 0.9, 40.3)]
pair("constant", lambda a, b: 1, [()], PLANE)
pair("white", lambda a, b: a == b, [()], [*PLANE, ((1, 2), (1, 3)), ((0, 1e-300), (0, 0))])
pair("linear", linear, [(0, 0), (1.7e9, -2)], PLANE + LATE, 0)
pair("polynomial", lambda a, b, c, n: (c + fdot(a, b)) ** n, [(0, 1), (0.7, 2), (2, 7)], PLANE, 1)
pair("periodic", periodic, [(1.3, 0.7, 2), (50, 0.05, 0.1)], PLANE + LATE)
pair("cosine", cosine, [(1.3, 0.7), (50, 9)], PLANE + LATE)
pair("sho", sho, [(2, q) for q in (1e-9, 0.2, 0.5 - 1e-9, 0.5, 0.5 + 1e-9, 0.6, 3, 1e7)], LAGS)
pair("sho", sho, [(2, 1e-9), (2, 1e-30)], [((0,), (3e8,)), ((0,), (1e-10,))])
pair("brownian", lambda a, b: min(a + b), [()], [((0,), (2,)), ((3,), (0.5,))])
WITHIN = [((1,), (2.5,)), ((3,), (2,))]
pair("bridge", lambda a, b, s: min(a + b) - a[0] * b[0] / s, [(3,)], WITHIN, 0)
pair("fbm", fbm, [(0.01,), (0.5,), (0.93,)], PLANE + ORIGIN)
pair("nngp", nngp, [(1.7, 0.3, 0), (1.7, 0.3, 1), (2.2, 0.01, 5)], PLANE + ORIGIN, 2)
pair("nngp", nngp, [(1.7, 0, 1), (0.8, 0, 3)], [*PLANE[:2], PLANE[3]], 2)
pair("nngp", nngp, [(1.7, 0, 1), (0.8, 0, 3)], [PLANE[2], *ORIGIN], 1)
pair("random_line", random_effects, [(0.7, -0.4, 0), (3, 0.999, 1.5)], WITHIN, 2)
SPACE = [((0.3, -1.2, 2), (2.5, 0.4, -1)), ((1, 2, 3), (1, 2, 3))]
for values, places in [((0.7, 2, -0.4, 0.6, 1, 0, 0.3, 0.3), PLANE),
                       ((0.7, 2, 1.1, -0.4, 0.6, 0.1, 0, 1, -2, 0.3, -0.8, 0.5), SPACE)]:
    pair("random_plane", random_effects, [values], places, 12)
