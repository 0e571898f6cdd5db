"""Random effects for thousands of groups: whole fits beside glmmTMB, and how their time grows.

glmmTMB is Debian's r-cran-glmmtmb. Both sides fit a constant, a slope and the variances by maximum
likelihood, with standard errors, and neither is given starts. Counts go by Laplace's method.
"""
import math
import random
from pathlib import Path
from typing import Iterator

from families import PEER, has_peer
from jobs import BUILD, HERE, OURS, Workshop
from sides import Side
from suites import Row
from targets import Target, faster, within

ROWS_IN_A_GROUP, GROUPS_IN_A_CLUSTER, CROSSED_LEVELS, PLACES = 10, 5, 300, 200
# A kernel, and the same for glmmTMB.
MODELS = {
    "intercepts and slopes": ('group{"a", slopes="t"}', "(t | a)"),
    "nested intercepts": ('group("a") + group("above")', "(1 | a) + (1 | above)"),
    "crossed intercepts": ('group("a") + group("b")', "(1 | a) + (1 | b)"),
    "intercepts beside a field": ('group("a") + ou{dims={"east", "north"}}',
                                  "(1 | a) + exp(place + 0 | all)"),
}


def write_rows(path: Path, count: int) -> None:
    draw = random.Random(1)
    above = [draw.gauss(0, 0.3) for _ in range(count // GROUPS_IN_A_CLUSTER + 1)]
    crossed = [draw.gauss(0, 0.3) for _ in range(CROSSED_LEVELS)]
    places = [(draw.random(), draw.random(), draw.gauss(0, 0.1)) for _ in range(PLACES)]
    with path.open("w") as file:
        file.write("a,above,b,t,east,north,value,count\n")
        for a in range(count):
            cluster = a // GROUPS_IN_A_CLUSTER
            start, slope = above[cluster] + draw.gauss(0, 0.4), draw.gauss(0.3, 0.4)
            for _ in range(ROWS_IN_A_GROUP):
                b, t = draw.randrange(CROSSED_LEVELS), draw.random()
                east, north, own = draw.choice(places)
                f = start + slope * t + crossed[b] + math.sin(6 * east + 4 * north) / 3 + own
                events, time = 0, draw.expovariate(1)
                while time < math.exp(f):
                    events, time = events + 1, time + draw.expovariate(1)
                print(a, cluster, b, t, east, north, f + draw.gauss(0, 0.5), events, sep=",",
                      file=file)


def groups(w: Workshop) -> Iterator[Row]:
    def data(count: int) -> str:
        path = w.folder / f"groups-{count}.csv"
        if not path.exists():
            write_rows(path, count)
        return str(path)

    def ours(name: str, count: int, family: str, kernel: str) -> Side:
        return Side(name, lambda: [str(BUILD / "covary"), str(HERE / "groups.lua"), data(count),
                                   family, kernel])

    def peer(count: int, family: str, terms: str) -> Side:
        return Side(PEER, lambda: ["Rscript", str(HERE / "groups_peer.R"), data(count), family,
                                   terms], peer=True)

    same = Target(lambda r: (f"evidence less that of {PEER}", r[OURS].value - r[PEER].value),
                  "{:.4f}", least=-0.02, most=0.02)
    some, many = w.size(3000), w.size(30000)
    for family in "gaussian", "poisson":
        for name, (kernel, terms) in MODELS.items():
            # glmmTMB is slow over a field, so that row is smaller.
            count = some // 10 if "field" in name else some
            yield Row(f"fit {name}, {family}, {count} groups",
                      [ours(OURS, count, family, kernel),
                       *([peer(count, family, terms)] if has_peer() else [])],
                      [faster(3), same], same_value=False, rounds=1)
    for name, (kernel, _) in MODELS.items():
        yield Row(f"scaling of {name}, {many} groups",
                  [ours(OURS, many, "gaussian", kernel), ours("a tenth", some, "gaussian", kernel)],
                  [within(15, "a tenth")], same_value=False, rounds=1)
