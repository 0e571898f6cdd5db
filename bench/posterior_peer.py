"""emcee or dynesty over celerite2's likelihood, as a side of the benchmark.

usage: posterior_peer.py emcee|dynesty PROCESSES FILE ROWS MIN MAX ...

emcee starts at the maximum, and its time is that for 1000 effective draws of the worst parameter,
with neither the maximising nor the burn-in counted. dynesty has as many live points as give an
error of about 0.2, and walks at random, since its default of uniform draws stalls on this ridge.
"""
import contextlib
import math
import multiprocessing
import sys
import time
from typing import Any

import celerite2
import dynesty
import emcee
import numpy as np
import scipy.optimize

WALKERS, BURN_IN, STEPS = 32, 300, 3000
LIVE_POINTS = 450

PEER, PROCESSES = sys.argv[1], int(sys.argv[2])
TIME, FLUX, ERROR = np.loadtxt(sys.argv[3], delimiter=",", skiprows=1)[:int(sys.argv[4])].T.copy()
LOW, HIGH = np.log(np.array(sys.argv[5:], dtype=float)).reshape(-1, 2).T


def log_likelihood(logs: Any) -> float:
    if np.any(logs < LOW) or np.any(logs > HIGH):
        return -math.inf
    variance, period, quality, rough, length, noise = np.exp(logs)
    process = celerite2.GaussianProcess(
        celerite2.terms.SHOTerm(sigma=variance**0.5, rho=period, Q=quality)
        + celerite2.terms.RealTerm(a=rough, c=1 / length))
    process.compute(TIME, diag=ERROR**2 + noise, check_sorted=False, quiet=True)
    return float(process.log_likelihood(FLUX))


def from_cube(cube: Any) -> Any:
    return LOW + (HIGH - LOW) * cube


def ensemble(pool: Any) -> tuple[float, float, str]:
    peak = scipy.optimize.minimize(lambda logs: -log_likelihood(logs), (LOW + HIGH) / 2,
                                   bounds=list(zip(LOW + 0.01, HIGH - 0.01))).x
    np.random.seed(1)
    sampler = emcee.EnsembleSampler(WALKERS, len(LOW), log_likelihood, pool=pool)
    state = sampler.run_mcmc(peak + 1e-3 * np.random.randn(WALKERS, len(LOW)), BURN_IN)
    sampler.reset()
    start = time.perf_counter()
    sampler.run_mcmc(state, STEPS)
    seconds = time.perf_counter() - start
    effective = WALKERS * STEPS / sampler.get_autocorr_time(tol=0).max()
    return seconds * 1000 / effective, np.nan, f"version {emcee.__version__}"


def nested(pool: Any) -> tuple[float, float, str]:
    start = time.perf_counter()
    sampler = dynesty.NestedSampler(log_likelihood, from_cube, len(LOW), nlive=LIVE_POINTS,
                                    sample="rwalk", pool=pool,
                                    queue_size=PROCESSES if pool else None,
                                    rstate=np.random.default_rng(1))
    sampler.run_nested(print_progress=False)
    seconds, found = time.perf_counter() - start, sampler.results
    # Its work goes with the live points, and its error with one over their root.
    return (seconds * (found.logzerr[-1] / 0.2)**2, found.logz[-1],
            f"version {dynesty.__version__}")


def main() -> None:
    print("ready", flush=True)
    for _ in sys.stdin:
        with contextlib.ExitStack() as stack:
            pool = stack.enter_context(multiprocessing.Pool(PROCESSES)) if PROCESSES > 1 else None
            answer = (ensemble if PEER == "emcee" else nested)(pool)
        print(*answer, flush=True)


if __name__ == "__main__":
    main()
