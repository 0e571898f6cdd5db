"""Approximate inference: a whole fit beside scikit-learn's classifier, and long series.

Both sides fit the variance and the length of a squared-exponential kernel with a zero mean, by the
logit link. scikit-learn starts at 1 for both and optimises once; Covary is given no starts.
Each side's value is the log loss that it can expect at new points, found outside the timing.
"""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop, python_of
from sides import Side
from suites import Row
from targets import Target, faster, memory_within, within

PEER = "scikit-learn"


def classify(w: Workshop) -> Iterator[Row]:
    def ours(name: str, *words: object) -> Side:
        return Side(name, lambda: [str(BUILD / "covary"), str(HERE / "classify.lua"),
                                   *map(str, words)])

    rows, series = w.size(2000), w.size(10**6)
    loss = Target(lambda r: (f"log loss less that of {PEER}", r[OURS].value - r[PEER].value),
                  "{:.5f}", most=0)
    peer = Side(PEER, lambda: [str(python_of(PEER)), str(HERE / "classify_peer.py"),
                               str(BUILD / "covary"), str(HERE / "classify.lua"), str(rows)],
                peer=True)
    yield Row(f"fit two classes, n = {rows}", [ours(OURS, "fit", rows), peer],
              [faster(2), loss], same_value=False, rounds=1)
    for name in "bernoulli", "poisson", "student":
        yield Row(f"scaling of the {name} gradient by statespace, n = {series}",
                  [ours(OURS, name, series), ours("a tenth", name, series // 10)],
                  [within(12, "a tenth"), memory_within(12, "a tenth")], same_value=False, rounds=3)
