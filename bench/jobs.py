"""Seeded data, and the command that sets each side to work on it."""
import csv
import itertools
import json
import math
import os
import random
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sides import Side

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("COVARY_BUILD") or HERE.parent / "build")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PEERS = Path(os.environ.get("COVARY_PEERS") or CACHE / "covary" / "peers")
THREADS = int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))
OURS = "Covary"

# The conda-forge packages of each environment, and the environment of each peer.
PACKAGES = {"main": ["scikit-learn", "george", "celerite2", "pandas"],
            "torch": ["gpytorch", "botorch", "pytorch-cpu"], "tinygp": ["tinygp"],
            "samplers": ["emcee", "dynesty", "celerite2"]}
HOMES = {"scikit-learn": "main", "george": "main", "celerite2": "main", "pandas": "main",
         "GPyTorch": "torch", "BoTorch": "torch", "tinygp": "tinygp", "emcee": "samplers",
         "dynesty": "samplers"}

# A kernel is a list of terms, and a term holds its factors' parameters by their names.
Terms = list[dict[str, dict[str, Any]]]


def python_of(peer: str) -> Path:
    return PEERS / HOMES[peer] / "bin" / "python"


def is_installed(peer: str) -> bool:
    """A suite adds a peer from elsewhere than conda-forge only where it finds that."""
    return peer not in HOMES or python_of(peer).exists()


def lua(value: Any) -> str:
    return "{" + ", ".join(map(str, value)) + "}" if isinstance(value, list) else str(value)


def kernel_text(terms: Terms) -> str:
    return " + ".join(" * ".join(name + lua([f"{key} = {lua(v)}" for key, v in params.items()])
                                 for name, params in term.items()) for term in terms)


def spreads(path: Path) -> list[float]:
    """The standard deviation of each column."""
    rows = list(csv.reader(path.read_text().splitlines()))[1:]
    return [statistics.pstdev(map(float, column)) for column in zip(*rows)]


@dataclass(frozen=True)
class Data:
    """Noisy sines at sorted random points of a cube, or on a grid with `rows` points to a side."""
    rows: int
    inputs: int = 1
    span: float = 10
    grid: bool = False

    def write(self, path: Path, rows: int) -> None:
        draw = random.Random(1)
        if self.grid:
            axis = [self.span * i / rows for i in range(rows)]
            points = list(itertools.product(axis, repeat=self.inputs))
        else:
            points = sorted(tuple(self.span * draw.random() for _ in range(self.inputs))
                            for _ in range(rows))
        with path.open("w") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([*(f"x{i + 1}" for i in range(self.inputs)), "y"])
            writer.writerows((*x, sum(map(math.sin, x)) + draw.gauss(0, 0.3)) for x in points)


@dataclass
class Job:
    task: str
    data: Data | Path
    terms: Terms
    solver: str = "dense"
    points: int = 1
    noise: float = 0.1


@dataclass
class Workshop:
    """Makes sides. Their data goes into `folder`, and every size is divided by `shrink`."""
    folder: Path
    shrink: int = 1

    def size(self, count: int) -> int:
        return max(count // self.shrink, min(count, 20))

    def file(self, data: Data | Path) -> str:
        if isinstance(data, Path):
            return str(data)
        path = self.folder / f"{data.rows}-{data.inputs}-{data.span}-{data.grid}.csv"
        if not path.exists():
            data.write(path, self.size(data.rows))
        return str(path)

    def ours(self, job: Job, name: str = OURS, kernel: str = "") -> Side:
        return Side(name, lambda: [
            str(BUILD / "covary"), str(HERE / "ours.lua"), job.task, self.file(job.data),
            kernel or kernel_text(job.terms), str(job.noise), job.solver,
            str(self.size(job.points)), str(BUILD / "bench" / "bench_matern.so")])

    def peer(self, name: str, job: Job) -> Side:
        return Side(name, lambda: [str(python_of(name)), str(HERE / "peer.py"), name, json.dumps(
            {**vars(job), "data": None, "path": self.file(job.data), "threads": THREADS})],
            peer=True)

    def floor(self, task: str, rows: int, points: int = 1, lengths: float = 10) -> Side:
        return Side("floor", lambda: [
            str(BUILD / "bench" / "bench_floor"), task, str(self.size(rows)),
            str(self.size(points)), str(self.size(rows) / lengths)])

    def api(self, task: str, rows: int) -> Side:
        return Side(OURS, lambda: [str(BUILD / "bench" / "bench_api"), task, str(self.size(rows))])
