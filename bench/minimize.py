"""Bayesian optimisation of standard test functions, beside BoTorch's default model and log EI.

A side's value is its median regret over the seeds, and its time is the CPU time of one run on one
thread. Both sides start from as many points. The whole comparison takes BoTorch over an hour;
--shrink 4 gives each side a quarter of the seeds.
"""
from typing import Iterator

from jobs import BUILD, HERE, OURS, Workshop, python_of
from sides import Side
from suites import Row
from targets import Target, faster

SEEDS = 20
PEER = "BoTorch"
ONE_THREAD = ["env", "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]

# The name, inputs, least value and budget. The defaults were chosen on the first list, with other
# seeds than these, and never on the second.
TUNED_ON = [("Branin", 2, 0.397887357729738, 40), ("Hartmann", 6, -3.32236801141551, 80),
            ("SixHumpCamel", 2, -1.031628453489877, 40), ("Ackley", 4, 0, 60),
            ("Rosenbrock", 3, 0, 50)]
HELD_OUT = [("Beale", 2, 0, 40), ("Michalewicz", 2, -1.80130341009855, 40),
            ("Hartmann", 3, -3.86277978733266, 40), ("StyblinskiTang", 3, -117.498497111314, 50),
            ("Levy", 4, 0, 60)]


def regret(side: str) -> Target:
    return Target(lambda r: (f"median regret of {side}", r[side].value), "{:.2g}")


def row(name: str, inputs: int, least: float, budget: int, seeds: int, remark: str) -> Row:
    task = [str(word) for word in (name, inputs, least, budget, seeds)]
    sides = [Side(OURS, lambda: [*ONE_THREAD, str(BUILD / "covary"), str(HERE / "minimize.lua"),
                                 *task]),
             Side(PEER, lambda: [*ONE_THREAD, str(python_of(PEER)), str(HERE / "minimize_peer.py"),
                                 *task], peer=True)]
    halved = Target(lambda r: (f"regret against {PEER}", r[OURS].value / r[PEER].value), "{:.2g}x",
                    most=0.5)
    return Row(f"minimize {name}-{inputs} in {budget} evaluations{remark}", sides,
               [regret(OURS), regret(PEER), halved, faster(10)], same_value=False, rounds=1)


def minimize(w: Workshop) -> Iterator[Row]:
    seeds = max(1, SEEDS // w.shrink)
    yield from (row(*function, seeds, "") for function in TUNED_ON)
    yield from (row(*function, seeds, " (held out)") for function in HELD_OUT)
