"""A series that grows a row at a time, and is asked for the next one after each."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import Row
from targets import within

STEPS = 6000
SHORTER = "a quarter"


def stream(w: Workshop) -> Iterator[Row]:
    def side(name: str, steps: int) -> Side:
        return Side(name, lambda: [str(BUILD / "covary"), str(HERE / "stream.lua"), str(steps)])

    steps = w.size(STEPS)
    yield Row(f"add a row and predict the next, {steps} times",
              [side(OURS, steps), side(SHORTER, steps // 4)], [within(5, SHORTER)],
              same_value=False)
