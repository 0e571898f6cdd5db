"""The vecchia solver on large surveys.

GpGp, the peer that these targets come from, is not packaged. So times are counted in a unit that
was measured beside it: 100,000 Cholesky factorisations of a 31 x 31 matrix, on one thread.
"""
import math
from typing import Iterator

from jobs import BUILD, HERE, OURS, Data, Job, Workshop
from sides import Side
from suites import MILLION, SHARED, Row, one
from targets import Target, within

UNIT = Side("unit", lambda: ["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
                             str(BUILD / "bench" / "bench_floor"), "unit", "31", "1", "3"])


def heaton_score(name: str, least: float = -math.inf, most: float = math.inf) -> Target:
    def score(output: str) -> float:
        words = output.splitlines()[-1].split()
        return float(words[words.index(name) + 1])

    return Target(lambda r: (name, score(r[OURS].output)), "{:.4f}", least, most)


def survey(w: Workshop) -> Iterator[Row]:
    def job(task: str, n: int) -> Job:
        return Job(task, Data(n, 2, span=100), one("matern32", length=2.0), "vecchia", points=n)

    n = MILLION // 10
    yield Row("vecchia gradient, n = 10^5", [w.ours(job("gradient", n)), UNIT],
              [within(2.5, "unit")])
    yield Row("vecchia ordering, neighbours and first evidence, n = 10^5",
              [w.ours(job("first_evidence", n)), UNIT], [within(5, "unit")])

    files = [SHARED / "data" / f"heaton_satellite_{part}.csv" for part in ("train", "test")]
    if all(path.exists() for path in files):
        command = list(map(str, [BUILD / "covary", HERE / "heaton.lua", *files]))
        yield Row("read, fit and predict the Heaton satellite case",
                  [Side(OURS, lambda: command, whole=True), UNIT],
                  [within(100, "unit"), heaton_score("rmse", most=1.53),
                   heaton_score("coverage", 0.93, 0.97)], rounds=2)

    yield Row("fit a million points, and predict as many",
              [w.ours(job("fit_and_predict", rows), side, "matern32")
               for rows, side in [(MILLION, OURS), (n, "a tenth")]],
              [within(13, "a tenth"),
               Target(lambda r: ("peak memory", r[OURS].peak / 1e6), "{:.0f} MB", most=2000)],
              same_value=False, rounds=1)
