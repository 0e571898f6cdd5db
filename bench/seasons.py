"""Seasons and several outputs by the statespace solver. Times are in the unit of survey.py."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import Row
from survey import UNIT
from targets import Target, within

TEN_YEARS_OF_HOURS = 87660


def seasons(w: Workshop) -> Iterator[Row]:
    def ours(task: str, times: int) -> Side:
        return Side(OURS, lambda: [str(BUILD / "covary"), str(HERE / "seasons.lua"), task,
                                   str(w.size(times))])

    memory = Target(lambda r: ("peak memory", r[OURS].peak / 1e6), "{:.0f} MB", most=1000)
    yield Row("evidence and gradient, ten years of hours with three seasons",
              [ours("seasons", TEN_YEARS_OF_HOURS), UNIT], [within(15, "unit"), memory],
              same_value=False, rounds=3)
    yield Row("evidence and gradient, three outputs of one sho and its slope, 10^5 times",
              [ours("outputs", 10**5), UNIT], [within(1, "unit")], same_value=False)
