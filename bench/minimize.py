"""Bayesian optimisation of standard test functions, beside BoTorch: its default model with log EI,
TuRBO for many inputs, and qLogNEHVI for several objectives.

A side's value is its median regret over the seeds, and its time is the CPU time of one run on one
thread. Both sides start from as many points, but for TuRBO's 40. The whole comparison takes BoTorch
over an hour; --shrink 4 gives each side a quarter of the seeds.
"""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop, python_of
from sides import Side
from suites import Row
from targets import Target, faster

SEEDS, FEW_SEEDS = 20, 5
PEER = "BoTorch"
ONE_THREAD = ["env", "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]

# The name, inputs, least value and budget. The defaults were chosen on the first list, with other
# seeds than these, and never on the second.
TUNED_ON = [("Branin", 2, 0.397887357729738, 40), ("Hartmann", 6, -3.32236801141551, 80),
            ("SixHumpCamel", 2, -1.031628453489877, 40), ("Ackley", 4, 0, 60),
            ("Rosenbrock", 3, 0, 50)]
HELD_OUT = [("Beale", 2, 0, 40), ("Michalewicz", 2, -1.80130341009855, 40),
            ("Hartmann", 3, -3.86277978733266, 40), ("StyblinskiTang", 3, -117.498497111314, 50)]


def regret(side: str) -> Target:
    return Target(lambda r: (f"median regret of {side}", r[side].value), "{:.2g}")


def sides_for(*task: object) -> list[Side]:
    words = [str(word) for word in task]
    return [Side(OURS, lambda: [*ONE_THREAD, str(BUILD / "covary"), str(HERE / "minimize.lua"),
                                *words]),
            Side(PEER, lambda: [*ONE_THREAD, str(python_of(PEER)), str(HERE / "minimize_peer.py"),
                                *words], peer=True)]


def row(job: tuple[str, int, float, int], seeds: int, remark: str, ratio: float = 0.5,
        speed: float = 10) -> Row:
    lower = Target(lambda r: (f"regret against {PEER}", r[OURS].value / r[PEER].value), "{:.2g}x",
                   most=ratio)
    return Row(f"minimize {job[0]}-{job[1]} in {job[3]} evaluations{remark}",
               sides_for(*job, seeds), [regret(OURS), regret(PEER), lower, faster(speed)],
               same_value=False, rounds=1)


def minimize(w: Workshop) -> Iterator[Row]:
    seeds, few = max(1, SEEDS // w.shrink), max(1, FEW_SEEDS // w.shrink)
    yield from (row(job, seeds, "") for job in TUNED_ON)
    yield from (row(job, seeds, " (held out)") for job in HELD_OUT)
    yield row(("Levy", 4, 0, 60), seeds, " (held out)", ratio=1)
    yield row(("Ackley", 20, 0, 464), few, ", against TuRBO (held out)")
    # Its regret is what the hypervolume lacks of the greatest.
    yield row(("BraninCurrin", 2, -59.36011874867746, 86), few,
              ", two noisy objectives, against qLogNEHVI (held out)", ratio=1, speed=20)
