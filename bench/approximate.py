"""The approximate solver under Gaussian noise. Times are in the unit of survey.py."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Data, Job, Workshop
from sides import Side
from suites import MILLION, SHARED, Row, one
from survey import UNIT
from targets import Target, within


def real(job: str, name: str, units: float, rmse: float) -> Row:
    command = [str(BUILD / "covary"), str(HERE / "approximate.lua"), str(SHARED / "data"), name]
    return Row(job, [Side(OURS, lambda: command), UNIT],
               [within(units, "unit"),
                Target(lambda r: ("RMSE", r[OURS].value), "{:.4f}", most=rmse)],
               same_value=False, rounds=1)


def approximate(w: Workshop) -> Iterator[Row]:
    if (SHARED / "data").exists():
        yield real("fit 50,000 rows of water vapour", "water_vapour", 7, 0.2665)
        yield real("fit and predict pol", "pol", 150, 0.078)
        yield real("fit and predict kin40k", "kin40k", 150, 0.085)

    def survey(rows: int, name: str) -> Side:
        """A larger survey covers more ground, at one density."""
        data = Data(rows, 2, span=rows**0.5 / 3)
        job = Job("fit_and_predict", data, one("matern32"), "approximate", points=rows // 10)
        return w.ours(job, name, "matern32")

    for rows in MILLION // 10, MILLION:
        yield Row(f"fit {rows:,} rows, and predict a tenth as many",
                  [survey(rows, OURS), survey(rows // 10, "a tenth")],
                  [within(15, "a tenth"),
                   Target(lambda r: ("memory against a tenth", r[OURS].peak / r["a tenth"].peak),
                          "{:.1f}x", most=11)],
                  same_value=False, rounds=1)
