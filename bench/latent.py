"""Classes, counts and amounts on large data, by the approximate solver.

GPBoost, the peer that these targets come from, is not packaged. So times are counted in the unit of
survey.py.
"""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import MILLION, SHARED, Row
from survey import UNIT
from targets import Target, memory_within, within


def latent(w: Workshop) -> Iterator[Row]:
    def ours(name: str, *words: object) -> Side:
        return Side(name, lambda: [str(BUILD / "covary"), str(HERE / "latent.lua"),
                                   *map(str, words)])

    files = [SHARED / "data" / f"water_vapour_{part}.csv" for part in ("train", "test")]
    if all(path.exists() for path in files):
        log_loss = Target(lambda r: ("log loss", r[OURS].value), "{:.4f}", most=0.206)
        yield Row("fit 50,000 wet and dry places, and predict 10,000",
                  [ours(OURS, "wet", *files), UNIT], [within(300, "unit"), log_loss],
                  same_value=False, rounds=1)
    for name, most in [("bernoulli", MILLION), ("poisson", MILLION), ("bernoulli", MILLION // 10),
                       ("negative_binomial", MILLION // 10), ("gamma", MILLION // 10)]:
        rows = w.size(most)
        yield Row(f"scaling of the {name} gradient and predictions, n = {rows}",
                  [ours(OURS, name, rows), ours("a tenth", name, rows // 10)],
                  [within(15, "a tenth"), memory_within(12, "a tenth")], same_value=False, rounds=1)
