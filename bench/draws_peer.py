"""celerite2's draw of an Ornstein-Uhlenbeck path, as a side of the benchmark.

usage: draws_peer.py LENGTH POINTS
"""
import sys
import time

import celerite2
import numpy as np


def main(length: float, points: int) -> None:
    x = np.linspace(0, 1, points)
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        process = celerite2.GaussianProcess(celerite2.terms.RealTerm(a=1, c=1 / length))
        process.compute(x, check_sorted=False)
        process.sample()
        print(time.perf_counter() - start, "nan", f"version {celerite2.__version__}", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
