"""One exact draw at a million points of a grid, from the kernel and the points to the numbers."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop, python_of
from sides import Side
from suites import MILLION, Row
from targets import faster, within

TENTH = "a tenth of the points"
# n log n alone gives 12, and the smaller transform also fits in the cache.
GROWTH = 16


def draws(w: Workshop) -> Iterator[Row]:
    n = w.size(MILLION)

    def row(kernel: str, inputs: int) -> Row:
        def side(name: str, points: int) -> Side:
            return Side(name, lambda: [str(BUILD / "covary"), str(HERE / "draws.lua"), kernel,
                                       str(inputs), str(points)])

        return Row(f"draw {kernel}, {inputs}-D", [side(OURS, n), side(TENTH, n // 10)],
                   [within(GROWTH, TENTH)], rounds=3)

    rough = row("ou{length = 0.01}", 1)
    rough.sides.append(Side("celerite2", lambda: [
        str(python_of("celerite2")), str(HERE / "draws_peer.py"), "0.01", str(n)], peer=True))
    rough.targets.append(faster(1))
    yield rough
    yield row("se{length = 0.01}", 1)
    yield row("fbm{hurst = 0.7}", 1)
    yield row("matern32{length = 0.05}", 2)
    yield row("fbm{hurst = 0.7}", 2)
    yield row("ou{length = 0.1}", 3)
