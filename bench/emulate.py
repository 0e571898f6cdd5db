"""Emulators: the worth of chosen runs, the time for curves, and how often intervals cover."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import Row
from targets import Target, seconds


def emulate(w: Workshop) -> Iterator[Row]:
    def row(title: str, words: list[object], *targets: Target) -> Row:
        side = Side(OURS, lambda: [str(BUILD / "covary"), str(HERE / "emulate.lua"),
                                   *map(str, words)])
        return Row(title, [side], list(targets), same_value=False, rounds=1)

    def figure(what: str, least: float, most: float) -> Target:
        return Target(lambda r: (what, r[OURS].value), "{:.3f}", least=least, most=most)

    for outputs in (200, 10000):
        yield row(f"fit 40 runs of {w.size(outputs)} outputs, validate, and predict 100",
                  ["curves", max(21, w.size(outputs))], seconds(3),
                  figure("error left out against new runs", 0.5, 3))
    if w.shrink > 1:
        return
    for goal in ("error", "boundary"):
        for simulator in ("borehole", "piston"):
            yield row(f"{simulator}: 20 runs after 40, for the {goal}", [goal, simulator],
                      figure("error against random runs", 0, 0.85))
    for kind in ("failure", "sharpened", "quantiles"):
        for group, names in (("tuning", "borehole,ishigami,branin,piston,g,beam,friedman"),
                             ("held out", "circuit,wing,arm,spring,peak,curved")):
            yield row(f"tails, {group}: {kind}", ["tails", kind, names],
                      figure("coverage", 0.88, 1))
    for kind in ("values", "curves"):
        for reality in ("exact", "biased"):
            yield row(f"calibrate 40 {reality} cases to {kind}", ["calibrate", kind, reality, 40],
                      figure("coverage", 0.88, 1))
