"""Whether a searched model forecasts daily births as well as one built by hand."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from search import figure
from sides import Side
from suites import SHARED, Row

HAND_BUILT = 0.675  # its RMSE, over that of repeating the last week


def births(w: Workshop) -> Iterator[Row]:
    data = SHARED / "data" / "births.csv"
    command = [str(BUILD / "covary"), str(HERE / "births.lua"), str(data),
               "0" if w.shrink == 1 else "3"]
    if data.exists():
        yield Row("search births.csv, and forecast 28 days from 13 origins",
                  [Side(OURS, lambda: command)],
                  [figure("ratio", "RMSE over the last week's", "{:.3f}", most=HAND_BUILT),
                   figure("coverage", "coverage of 95% intervals", "{:.3f}")],
                  same_value=False, rounds=1)
