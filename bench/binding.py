"""The Python package, against scikit-learn and celerite2 in the same Python, and against C."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop, python_of
from sides import Side
from suites import MILLION, SHARED, Row
from targets import evidence, faster, within


def python(w: Workshop) -> Iterator[Row]:
    def side(name: str, task: str, argument: object) -> Side:
        peers = python_of("scikit-learn")
        interpreter = str(peers) if peers.exists() else "/usr/bin/python3"
        return Side(name, lambda: [
            "env", f"PYTHONPATH={BUILD / 'python'}", interpreter, "-B",
            str(HERE / "binding_side.py"), task, name, str(argument)], peer=name != OURS)

    def against(peer: str, task: str, argument: object) -> list[Side]:
        return [side(OURS, task, argument), side(peer, task, argument)]

    def from_c(task: str, rows: int) -> Side:
        return Side("C", lambda: [str(BUILD / "bench" / "bench_binding"), task, str(rows)])

    concrete = SHARED / "data" / "concrete_train.csv"
    if concrete.exists():
        yield Row("fit concrete", against("scikit-learn", "fit", concrete),
                  [faster(7), evidence(-2917.4), evidence(side="scikit-learn")], same_value=False)
    yield Row("predict one point with its sd, n = 200", against("scikit-learn", "one_point", 200),
              [faster(5)])
    for rows, times in (100, 2), (10_000, 4):
        yield Row(f"a sampler's call, n = {rows}", against("celerite2", "sampler", w.size(rows)),
                  [faster(times)])
    for task, name in [("predict", "predict 10^6 points"), ("make", "a new model's evidence"),
                       ("evaluate", "a sampler's call")]:
        rows = w.size(MILLION)
        yield Row(name if task == "predict" else f"{name}, n = 10^6",
                  [side(OURS, task, rows), from_c(task, rows)], [within(1.05, "C")])
