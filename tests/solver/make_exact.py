"""Prints the evidences that test_statespace.lua holds, worked out to 50 digits. Needs mpmath."""

from typing import Callable

from mpmath import cholesky, exp, log, matrix, mp, mpf, pi, sqrt

mp.dps = 50
Kernel = Callable[[mpf], mpf]


def matern32(d: mpf, length: float) -> mpf:
    z = sqrt(3) * d / length
    return (1 + z) * exp(-z)


def matern52(d: mpf, length: float) -> mpf:
    z = sqrt(5) * d / length
    return (1 + z + z * z / 3) * exp(-z)


def sho(d: mpf, period: float, quality: float) -> mpf:
    x, g = 2 * pi * d / period, 1 / (2 * mpf(quality))
    h = sqrt(1 - g * g)
    return (exp(-g * x) * (mp.cos(h * x) + g * mp.sin(h * x) / h)).real


def evidence(kernel: Kernel) -> mpf:
    rows = range(1, 201)
    x = [(i + mpf(i * i % 7) / 8) / 256 for i in rows]
    y = [0.25 + t / 16384 + mpf(i**3 % 13 - 6) / 2**20 for i, t in zip(rows, x)]
    factor = cholesky(matrix([[kernel(abs(a - b)) + (a == b) * 1e-11 for a in x] for b in x]))
    white: list[mpf] = []
    for i, value in enumerate(y):
        white.append((value - sum(factor[i, k] * w for k, w in enumerate(white))) / factor[i, i])
    return -sum(w * w / 2 + log(factor[i, i] * sqrt(2 * pi)) for i, w in enumerate(white))


CASES: dict[str, Kernel] = {
    "matern52{length=1e4, variance=1}": lambda d: matern52(d, 1e4),
    "matern52{length=30, variance=1}": lambda d: matern52(d, 30),
    "sho{period=3e4, quality=2, variance=1}": lambda d: sho(d, 3e4, 2),
    "sho{period=1e4, quality=0.125, variance=1}": lambda d: sho(d, 1e4, 0.125),
    "matern32{length=1e4, variance=1} + constant{variance=1}": lambda d: matern32(d, 1e4) + 1,
    "matern32{length=1e4, variance=1} * matern52{length=1e3}": (
        lambda d: matern32(d, 1e4) * matern52(d, 1e3)
    ),
}

for text, case in CASES.items():
    print(f'["{text}"] = {mp.nstr(evidence(case), 16)},')
