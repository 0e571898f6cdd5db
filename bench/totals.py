"""Totals over a survey's cells, and Sobol's indices beside OpenTURNS.

OpenTURNS is Debian's python3-openturns. Both sides fit a squared exponential to the same 200 runs
of Ishigami's function, and find the indices from 65,536 pairs of points. Only Covary also gives
intervals that hold the emulator's doubt.
"""
import subprocess
from pathlib import Path
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import SHARED, Row
from targets import Target, faster, seconds, within

PEER, DEBIAN_PYTHON = "OpenTURNS", "/usr/bin/python3"
TENTH = "a tenth of the points"


def has_peer() -> bool:
    return Path(DEBIAN_PYTHON).exists() and not subprocess.call(
        [DEBIAN_PYTHON, "-c", "import openturns"], stderr=subprocess.DEVNULL)


def totals(w: Workshop) -> Iterator[Row]:
    script = [str(BUILD / "covary"), str(HERE / "totals.lua")]

    def ours(name: str, *words: object) -> Side:
        return Side(name, lambda: [*script, *map(str, words)])

    if (SHARED / "data" / "cod.csv").exists():
        yield Row("nine years of 7,314 cells of cod", [ours(OURS, "cod", SHARED / "data")],
                  [seconds(5)], rounds=2)
    cells = w.size(200000)
    yield Row("the total of a map from 1,000 rows",
              [ours(OURS, "map", cells), ours(TENTH, "map", cells // 10)], [within(12, TENTH)],
              same_value=False, rounds=2)
    runs = str(w.folder / "ishigami.csv")
    subprocess.run([*script, "design", runs], check=True)
    peer = Side(PEER, lambda: [DEBIAN_PYTHON, str(HERE / "totals_peer.py"), runs], peer=True)
    worst = Target(lambda r: ("largest error of an index", r[OURS].value), "{:.4f}", most=0.02)
    yield Row("fit Ishigami and find its indices",
              [ours(OURS, "sobol", runs), *([peer] if has_peer() else [])], [faster(1), worst],
              same_value=False, rounds=2)
