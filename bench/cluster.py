"""The distributed solver on two ranks of this machine, beside the dense one on two threads."""
import os
import shutil
from typing import Iterator

from jobs import OURS, Data, Job, Workshop
from sides import Side
from suites import SE, Row
from targets import Target, within

ROWS, DENSE = 8000, "dense"


def launched(side: Side, launcher: list[str]) -> Side:
    return Side(side.name, lambda: [*launcher, *side.command()])


def cluster(w: Workshop) -> Iterator[Row]:
    if not shutil.which("mpirun"):
        return
    mpirun = ["env", "OMP_NUM_THREADS=1", "mpirun", "-np", "2",
              *["--allow-run-as-root"] * (os.geteuid() == 0)]
    memory = Target(lambda r: ("peak memory of the larger rank against dense",
                               r[OURS].peak / r[DENSE].peak), "{:.2f}x", most=0.65)
    yield Row(f"distributed gradient, se, n = {ROWS}",
              [launched(w.ours(Job("gradient", Data(ROWS), SE, "distributed")), mpirun),
               launched(w.ours(Job("gradient", Data(ROWS), SE), DENSE),
                        ["env", "OMP_NUM_THREADS=2"])],
              [within(1.4, DENSE), memory], rounds=2)
