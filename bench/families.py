"""The likelihoods: whole fits beside glmmTMB, a formula beside a plugin, and long series.

glmmTMB is Debian's r-cran-glmmtmb. Both sides fit an exponential covariance, a constant, a slope
and the family's parameters by Laplace's method, with standard errors, and neither is given starts.
glmmTMB climbs once, and Covary by default looks for other maxima too; "one start" does not.
"""
import shutil
import subprocess
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import SHARED, Row
from targets import Target, faster, within

PEER = "glmmTMB"


def has_peer() -> bool:
    return bool(shutil.which("Rscript")) and not subprocess.call(
        ["Rscript", "-e", f"quit(status = !nzchar(system.file(package = '{PEER}')))"])


def families(w: Workshop) -> Iterator[Row]:
    def ours(name: str, *words: object) -> Side:
        return Side(name, lambda: [str(BUILD / "covary"), str(HERE / "families.lua"),
                                   *map(str, words)])

    def same_as(other: str) -> Target:
        return Target(lambda r: (f"evidence less that of {other}", r[OURS].value - r[other].value),
                      "{:.4f}", least=-0.02, most=0.02)

    data = SHARED / "data" / "families.csv"
    if data.exists():
        peer = Side(PEER, lambda: ["Rscript", str(HERE / "families_peer.R"), str(data)], peer=True)
        yield Row("the seven fits of families.csv",
                  [ours(OURS, "all", data), ours("one start", "all", data, 0),
                   *([peer] if has_peer() else [])],
                  [faster(30), same_as(PEER)], same_value=False, rounds=2)
    for rows, inputs, where in (w.size(500), 2, "a map"), (w.size(20000), 1, "a series"):
        yield Row(f"fit and predict by a formula for the negative binomial, {where}, n = {rows}",
                  [ours(OURS, "formula", rows, inputs), ours("bundled", "bundled", rows, inputs)],
                  [within(1.3, "bundled"), same_as("bundled")], same_value=False, rounds=3)
    series = w.size(10**6)
    for name in "binomial", "negative_binomial", "gamma", "beta", "tweedie", "ordinal":
        yield Row(f"scaling of the {name} gradient by statespace, n = {series}",
                  [ours(OURS, name, series), ours("a tenth", name, series // 10)],
                  [within(12, "a tenth")], same_value=False, rounds=2)
