"""The rows of each suite: who is timed at what, and the targets."""
import math
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from jobs import BUILD, HERE, OURS, Data, Job, Terms, Workshop, python_of, spreads
from sides import Side
from targets import Target, dense_memory, evidence, faster, memory_within, seconds, within

SHARED = Path(os.environ.get("COVARY_SHARED_DIR") or HERE.parent.parent / "shared")
DENSE_PEERS = ["scikit-learn", "george", "GPyTorch", "tinygp"]
MILLION = 10**6


@dataclass
class Row:
    name: str
    sides: list[Side]
    targets: list[Target]
    same_value: bool = True  # the sides that give a value must agree on it
    rounds: int = 7


def one(name: str, **params: object) -> Terms:
    return [{name: {"variance": 1.0, **params}}]


SE = one("se", length=1.0)
ARD = one("matern52", length=[4.0 + i for i in range(8)])
SHO = one("sho", period=6.0, quality=3.0)
OU = one("ou", length=5.0)
TWENTY = [term for i in range(20) for term in one("se", length=0.5 * 1.2**i)]
# These are also the starts that experts give for the Mauna Loa record.
CO2 = [*one("se", variance=2500.0, length=50.0),
       {"se": {"variance": 4.0, "length": 100.0}, "periodic": {"length": 1.0, "period": 1.0}},
       *one("rq", variance=0.25, length=1.0, alpha=1.0), *one("se", variance=0.01, length=0.1)]


def dense(w: Workshop) -> Iterator[Row]:
    def job(task: str, model: str, n: int) -> Job:
        return {"se": Job(task, Data(n), SE), "ard": Job(task, Data(n, 8), ARD),
                "co2": Job(task, Data(n, span=44), CO2)}[model]

    for n, model, times, floor in [
            (50, "se", 8, None), (200, "se", 3, None), (200, "co2", 10, None),
            (2000, "se", 2.5, 1.15), (2000, "ard", 4, 1.15), (2000, "co2", 7, 1.35),
            (4000, "ard", 4.5, 1.15)]:
        both = job("gradient", model, n)
        row = Row(f"gradient, {model}, n = {n}",
                  [w.ours(both), *(w.peer(name, both) for name in DENSE_PEERS)], [faster(times)])
        if floor:
            row.sides.append(w.floor("inverse", n))
            row.targets += [within(floor), dense_memory(n)]
        yield row

    n = 2000
    for model, floor in [("se", 1.2), ("ard", 1.2), ("co2", 1.5)]:
        yield Row(f"evidence alone, {model}, n = {n}",
                  [w.ours(job("evidence", model, n)), w.floor("cholesky", n)], [within(floor)])
    for name, inputs, terms, floor in [
            ("a very short length", 1, one("se", length=0.003), 1.15),
            ("a fitted nu", 1, one("matern", length=1.0, nu=1.8), 1.6),
            ("50 inputs", 50, one("matern52", length=[20 + i / 2 for i in range(50)]), 1.6),
            ("20 terms", 1, TWENTY, 2.5)]:
        yield Row(f"gradient, {name}, n = {n}",
                  [w.ours(Job("gradient", Data(n, inputs), terms)), w.floor("inverse", n)],
                  [within(floor), dense_memory(n)])

    yield Row(f"predict {n} points, n = {n}",
              [w.ours(Job("predict", Data(n), SE, points=n)), w.floor("solve_many", n, n)],
              [within(1.25)])
    yield Row("predict a million points, n = 300",
              [w.ours(Job("predict", Data(300), SE, points=MILLION))],
              [dense_memory(300, held=4 * MILLION)], rounds=1)
    yield Row("predict one point from C, n = 200",
              [w.api("predict", 200), w.floor("solve_one", 200)], [within(2)])
    for n in 200, 2000:
        yield Row(f"add a row and remove one from C, n = {n}",
                  [w.api("slide", n), replace(w.floor("cholesky", n), name="a new Cholesky")],
                  [within(math.inf, "a new Cholesky")])


def kernels(w: Workshop) -> Iterator[Row]:
    versions = {OURS: "matern52", "formula": "from_formula", "plugin": "from_plugin"}
    for inputs, label in (1, "one input"), (3, "three inputs"):
        yield Row(f"gradient, Matern 5/2, {label}, n = 2000",
                  [w.ours(Job("gradient", Data(2000, inputs), one(kernel, length=2.0)), side)
                   for side, kernel in versions.items()],
                  [within(1.3, OURS, side) for side in ("formula", "plugin")])


def fits(w: Workshop) -> Iterator[Row]:
    def row(kernel: str, path: Path, starts: Terms, noise: float, least: float, times: int) -> Row:
        job = Job("fit", path, starts, "auto", noise=noise)
        return Row(f"fit {path.name}", [w.ours(job, kernel=kernel), w.peer("scikit-learn", job)],
                   [faster(times), evidence(least), evidence(side="scikit-learn")], False)

    yield row("se + se * periodic + rq + se", HERE.parent / "examples" / "data" / "co2.csv",
              CO2, 0.01, -114.25, 20)
    concrete = SHARED / "data" / "concrete_train.csv"
    if concrete.exists():
        *lengths, sd = spreads(concrete)
        yield row("matern52{ard = true}", concrete, one("matern52", variance=sd**2, length=lengths),
                  sd**2 / 10, -2917.4, 7)

    def exact(name: str, path: Path, rows: int, task: str) -> Side:
        return Side(name, lambda: [str(BUILD / "covary"), str(HERE / "exact.lua"), str(path),
                                   str(w.size(rows)), task])

    for name, rows in ("pol_train.csv", 3000), ("kin40k.csv", 5000):
        path = SHARED / "data" / name
        if path.exists():
            yield Row(f"an exact fit and its report, {rows} rows of {name}",
                      [exact(OURS, path, rows, "fit"), exact("a gradient", path, rows, "gradient")],
                      [within(15, "a gradient")], same_value=False, rounds=2)


def files(w: Workshop) -> Iterator[Row]:
    read = Job("read", Data(MILLION, 2), SE)
    yield Row("read a million rows of three numbers", [w.ours(read), w.peer("pandas", read)],
              [faster(1)])
    importing = [str(python_of("scikit-learn")), "-c", "import sklearn.gaussian_process"]
    yield Row("start and fit 100 rows, against importing",
              [Side(OURS, lambda: [str(BUILD / "covary"), "fit", w.file(Data(100))], whole=True),
               Side("scikit-learn", lambda: importing, peer=True, whole=True)], [faster(20)])
    for task, name in ("plot_data", "a million points"), ("plot_model", "a model of a million"):
        yield Row(f"plot {name}", [w.ours(Job(task, Data(MILLION), OU, "auto"))], [seconds(2)])


def structured(w: Workshop) -> Iterator[Row]:
    def series(task: str, terms: Terms, n: int = MILLION, points: int = 1) -> Job:
        return Job(task, Data(n, span=n // 10), terms, "statespace", points)

    three = [*SHO, *one("sho", period=25.0, quality=8.0), *OU]
    for name, terms in ("ou", OU), ("sho", SHO), ("2 sho + ou", three):
        job = series("evidence", terms)
        yield Row(f"statespace evidence, {name}, n = 10^6",
                  [w.ours(job), w.peer("celerite2", job)], [faster(5)])
    for name in "ou", "matern32", "matern52":
        job = series("gradient", one(name, length=5.0))
        yield Row(f"statespace gradient, {name}, n = 10^6",
                  [w.ours(job), w.ours(replace(job, task="evidence"), "evidence alone"),
                   w.peer("tinygp", job)], [faster(5), within(4, "evidence alone")])

    for name, data, times in ("10", Data(4000), 100), ("5 x 5", Data(4000, 2, 5), 25):
        job = Job("gradient", data, SE, "lowrank")
        yield Row(f"lowrank gradient, {name} lengths, n = 4000",
                  [w.ours(job), *(w.peer(peer, job) for peer in DENSE_PEERS)], [faster(times)])

    product = [{"matern32": {"variance": 1.0, "length": 1.0, "dims": [1]},
                "matern52": {"length": 1.0, "dims": [2]}}]
    yield Row("grid gradient, 1000 x 1000",
              [w.ours(Job("gradient", Data(1000, 2, grid=True), product, "grid")),
               w.floor("eigen", 1000)], [within(4)])

    def scaling(name: str, job: Callable[[int], Job], size: int) -> Row:
        return Row(f"scaling of {name}", [w.ours(job(size)), w.ours(job(size // 10), "a tenth")],
                   [within(12, "a tenth"), memory_within(12, "a tenth")], same_value=False)

    yield scaling("statespace gradient, n = 10^6", partial(series, "gradient", three), MILLION)
    for task in "predict", "sample":
        yield scaling(f"statespace {task}, 10^6 points, n = 10^4",
                      partial(series, task, three, 10**4), MILLION)
    yield scaling("lowrank gradient, n = 400,000",
                  lambda n: Job("gradient", Data(n), SE, "lowrank"), 400_000)


SUITES = {suite.__name__: suite for suite in (dense, kernels, fits, files, structured)}
