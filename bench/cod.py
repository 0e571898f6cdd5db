"""A fisheries survey, from 2,143 trawls to an index and maps, by the exact solver.

sdmTMB, whose data these are, is not packaged. docs/converting.md compares its published figures.
"""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import SHARED, Row
from targets import evidence, seconds


def cod(w: Workshop) -> Iterator[Row]:
    def ours(*words: object) -> list[Side]:
        return [Side(OURS, lambda: [str(BUILD / "covary"), str(HERE / "cod.lua"),
                                    *map(str, words)])]

    trawls, cells = SHARED / "data" / "cod.csv", SHARED / "data" / "cod_grid.csv"
    if not (trawls.exists() and cells.exists()):
        return
    yield Row("fit, report, index and nine maps",
              ours("index", trawls, cells, w.folder / "cod.png"),
              [seconds(30), evidence(-6092.3)], same_value=False, rounds=1)
    yield Row("fit one field and a smooth of depth", ours("field", trawls), [evidence(-6237.5)],
              same_value=False, rounds=1)
