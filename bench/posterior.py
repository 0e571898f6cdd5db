"""Sampling six parameters of a light curve, and integrating over them."""
from typing import Iterator

from jobs import BUILD, HERE, OURS, THREADS, Workshop, python_of
from sides import Side
from suites import SHARED, Row
from targets import Target, faster

# Both sides take these log-uniform priors, in this order.
RANGES = {"sho.variance": (1e-3, 1), "sho.period": (0.5, 30), "sho.quality": (0.5, 20),
          "ou.variance": (1e-5, 0.1), "ou.length": (0.01, 10), "noise": (1e-6, 1e-2)}
# Three times the error that each side is asked for.
AGREEMENT = 0.6


def posterior(w: Workshop) -> Iterator[Row]:
    path = SHARED / "data" / "kepler.csv"
    if not path.exists():
        return
    problem = [str(path), str(w.size(6329)), *(str(e) for ends in RANGES.values() for e in ends)]

    def sides(task: str, peer: str) -> list[Side]:
        return [Side(OURS, lambda: [str(BUILD / "covary"), str(HERE / "posterior.lua"), task,
                                    *problem]),
                Side(peer, lambda: [str(python_of(peer)), str(HERE / "posterior_peer.py"), peer,
                                    str(THREADS), *problem], peer=True)]

    yield Row("kepler.csv, 1000 effective draws", sides("draws", "emcee"), [faster(10)],
              same_value=False, rounds=1)
    apart = Target(lambda r: ("the two values differ by", abs(r[OURS].value - r["dynesty"].value)),
                   "{:.2f}", most=AGREEMENT)
    yield Row("kepler.csv, the marginal likelihood to 0.2", sides("marginal", "dynesty"),
              [faster(10), apart], same_value=False, rounds=1)
