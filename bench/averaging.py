"""What averaging over the parameters costs a small fit, and that it spares a large one."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import Row
from survey import UNIT
from targets import within

PLAIN = "average=false"


def side(name: str, rows: int, inputs: int) -> Side:
    return Side(name, lambda: [str(BUILD / "covary"), str(HERE / "averaging.lua"), str(rows),
                               str(inputs), "default" if name == OURS else "best"])


def averaging(w: Workshop) -> Iterator[Row]:
    yield Row("fit 40 rows of 10 inputs and predict 300, averaged", [side(OURS, 40, 10), UNIT],
              [within(0.3, "unit")], same_value=False)
    rows = w.size(2000)
    for inputs, what in [(10, "10 inputs"), (1, "a series")]:
        yield Row(f"fit {rows} rows of {what} and predict 300",
                  [side(OURS, rows, inputs), side(PLAIN, rows, inputs)], [within(1.1, PLAIN)])
