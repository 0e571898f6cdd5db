"""Evidence and gradient with values and all their slopes, beside GPyTorch's RBFKernelGrad.

Both sides make the same data by one formula, and must agree on the evidence.
"""
from typing import Iterator

from jobs import BUILD, HERE, OURS, THREADS, Workshop, python_of
from sides import Side
from suites import Row
from targets import faster

POINTS, INPUTS = 200, 8
PEER = "GPyTorch"


def slopes(w: Workshop) -> Iterator[Row]:
    shape = [str(w.size(POINTS)), str(INPUTS)]
    sides = [Side(OURS, lambda: [str(BUILD / "covary"), str(HERE / "slopes.lua"), *shape]),
             Side(PEER, lambda: [str(python_of(PEER)), str(HERE / "slopes_peer.py"), *shape,
                                 str(THREADS)], peer=True)]
    yield Row(f"evidence and gradient, {shape[0]} points with their slopes in {INPUTS} inputs",
              sides, [faster(3)])
