"""The approximate solvers beside GPyTorch's inducing points, on 36,000 rows with eight inputs.

Every side fits a constant mean and a squared-exponential kernel with a length for each input, and
predicts the last 4,000 rows. Its value is the RMSE, and its description starts with the log score.
"""
from typing import Iterator

from jobs import BUILD, HERE, OURS, THREADS, Workshop, python_of
from sides import Side
from suites import SHARED, Row
from targets import Target, faster, within

RANK, HIGHER_RANK, PEER_STEPS = 256, 512, 100
PEER = "GPyTorch"


def scores(side: str) -> list[Target]:
    def log_score(description: str) -> float:
        return float(description.partition(";")[0].removeprefix("log score "))

    return [Target(lambda r: (f"RMSE of {side}", r[side].value), "{:.4f}"),
            Target(lambda r: (f"log score of {side}", log_score(r[side].description)), "{:.4f}")]


def kin40k(w: Workshop) -> Iterator[Row]:
    path = SHARED / "data" / "kin40k.csv"
    if not path.exists():
        return
    split = [str(path), str(w.size(36000)), str(w.size(4000))]
    rank, higher = str(w.size(RANK)), str(w.size(HIGHER_RANK))

    def ours(name: str, *solver: str) -> Side:
        script = [str(BUILD / "covary"), str(HERE / "kin40k.lua")]
        return Side(name, lambda: [*script, *split, *solver])

    others = [ours("vecchia", "vecchia"), ours(f"rank {higher}", "inducing", higher)]
    sides = [ours(OURS, "inducing", rank), *others,
             Side(PEER, lambda: [str(python_of(PEER)), str(HERE / "kin40k_peer.py"), *split, rank,
                                 str(PEER_STEPS), str(THREADS)], peer=True)]
    no_worse = Target(lambda r: (f"RMSE against {PEER}", r[OURS].value / r[PEER].value), "{:.2f}x",
                      most=1)
    yield Row(f"fit and predict kin40k, inducing at rank {rank}", sides,
              [faster(2), no_worse, *(within(float("inf"), PEER, side.name) for side in others),
               *(target for side in sides for target in scores(side.name))],
              same_value=False, rounds=1)
