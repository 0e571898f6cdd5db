"""What a row must achieve."""
import math
from dataclasses import dataclass
from typing import Callable

from jobs import OURS
from sides import Result

Results = dict[str, Result]


@dataclass
class Target:
    """`figure` raises KeyError if a side that it needs was not measured."""
    figure: Callable[[Results], tuple[str, float]]
    form: str
    least: float = -math.inf
    most: float = math.inf


def faster(times: float) -> Target:
    def figure(results: Results) -> tuple[str, float]:
        peers = [name for name in results if results[name].peer]
        best = min(peers, key=lambda name: results[name].seconds, default="")
        return f"speed against {best}", results[best].seconds / results[OURS].seconds

    return Target(figure, "{:.2f}x", least=times)


def within(times: float, other: str = "floor", side: str = OURS) -> Target:
    what = f"time against {other}" if side == OURS else f"time of {side} against {other}"
    return Target(lambda r: (what, r[side].seconds / r[other].seconds), "{:.2f}x", most=times)


def memory_within(times: float, other: str) -> Target:
    return Target(lambda r: (f"memory against {other}", r[OURS].growth / r[other].growth),
                  "{:.2f}x", most=times)


def dense_memory(rows: int, held: int = 0) -> Target:
    """`held` counts numbers that the caller asked to have, which no solver could do without."""
    what = "peak memory beyond the points and results" if held else "peak memory"
    return Target(lambda r: (what, (r[OURS].peak - 8 * held) / 1e6), "{:.1f} MB",
                  most=1.1 * 8 * rows**2 / 1e6 + 50)


def seconds(most: float) -> Target:
    return Target(lambda r: ("time", r[OURS].seconds), "{:.2f} s", most=most)


def evidence(least: float = -math.inf, side: str = OURS) -> Target:
    return Target(lambda r: (f"evidence of {side}", r[side].value), "{:.2f}", least=least)
