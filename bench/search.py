"""The default kernel search: what it finds, and its time beside one fit by scikit-learn."""
import math
import re
from typing import Iterator

from jobs import BUILD, HERE, OURS, Job, Workshop
from sides import Side
from suites import CO2, SHARED, Row
from targets import Results, Target, faster

DATA = HERE.parent / "examples" / "data"
EXPERT, DEFAULT = "se + se * periodic + rq + se", "matern52{ard = true}"


def figure(name: str, what: str, form: str, least: float = -math.inf,
           most: float = math.inf) -> Target:
    def read(results: Results) -> tuple[str, float]:
        return what, float(dict(re.findall(r"(\w+)=([^ ;]+)", results[OURS].description))[name])

    return Target(read, form, least, most)


def period(least: float, most: float) -> list[Target]:
    return [figure("period", "period of the strongest cycle", "{:.3f}", least=least),
            figure("period", "period of the strongest cycle", "{:.3f}", most=most)]


def gain(kernel: str, least: float = -math.inf) -> Target:
    return figure("gain", f"BIC gained on {kernel}", "{:.1f}", least)


def search(w: Workshop) -> Iterator[Row]:
    def ours(task: str, *words: object) -> Side:
        script = [str(BUILD / "covary"), str(HERE / "search.lua"), task]
        return Side(OURS, lambda: [*script, "0" if w.shrink == 1 else "3", *map(str, words)])

    def row(name: str, sides: list[Side], targets: list[Target]) -> Row:
        return Row(f"search {name}", sides, targets, same_value=False, rounds=1)

    co2 = DATA / "co2.csv"
    yield row("co2.csv, against one fit of the expert's kernel",
              [ours("file", co2, EXPERT),
               w.peer("scikit-learn", Job("fit", co2, CO2, "auto", noise=0.01))],
              [faster(1), gain(EXPERT, 0), figure("trends", "trends found", "{:.0f}", 1),
               *period(0.99, 1.01)])
    yield row("sunspots_yearly.csv", [ours("file", DATA / "sunspots_yearly.csv", DEFAULT)],
              [*period(10, 11.5), gain(DEFAULT)])
    yield row("white noise, 150 rows", [ours("noise")],
              [figure("found", "sets of 20 in which a term is found", "{:.0f}", most=0)])
    yield row("mcycle.csv", [ours("file", DATA / "mcycle.csv", DEFAULT)], [gain(DEFAULT)])
    training, test = (SHARED / "data" / f"concrete_{part}.csv" for part in ("train", "test"))
    if training.exists():
        yield row(training.name, [ours("file", training, DEFAULT, test)],
                  [gain(DEFAULT), figure("rmse", "test RMSE", "{:.2f}"),
                   figure("rival", f"test RMSE of {DEFAULT}", "{:.2f}")])
