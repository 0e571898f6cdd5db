"""BoTorch's default model with log expected improvement, as a side of the benchmark.

usage: minimize_peer.py FUNCTION INPUTS LEAST BUDGET SEEDS
"""
import statistics
import sys
import time
import warnings
from typing import Any

import botorch
import gpytorch
import torch

RESTARTS, RAW_SAMPLES = 10, 512


def problem(name: str, inputs: int) -> Any:
    kind = getattr(botorch.test_functions, name)
    return kind() if hasattr(kind, "dim") else kind(inputs)


def least_found(f: Any, budget: int, seed: int) -> float:
    torch.manual_seed(seed)
    x = botorch.utils.draw_sobol_samples(f.bounds, 2 * f.dim + 2, 1, seed=seed).squeeze(1)
    y = -f(x).unsqueeze(-1)
    while len(y) < budget:
        unit_cube = botorch.models.transforms.Normalize(f.dim, bounds=f.bounds)
        model = botorch.models.SingleTaskGP(x, y, input_transform=unit_cube)
        botorch.fit_gpytorch_mll(gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model))
        gain = botorch.acquisition.LogExpectedImprovement(model, best_f=y.max())
        point, _ = botorch.optim.optimize_acqf(gain, f.bounds, 1, RESTARTS, RAW_SAMPLES)
        x, y = torch.cat([x, point]), torch.cat([y, -f(point).unsqueeze(-1)])
    return -float(y.max())


def main(name: str, inputs: int, least: float, budget: int, seeds: int) -> None:
    f = problem(name, inputs)
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.process_time()
        regrets = [least_found(f, budget, seed) - least for seed in range(1, seeds + 1)]
        print((time.process_time() - start) / seeds, statistics.median(regrets),
              f"version {botorch.__version__}; {seeds} seeds; CPU time on one thread", flush=True)


warnings.simplefilter("ignore")
torch.set_num_threads(1)
torch.set_default_dtype(torch.float64)
if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), *map(int, sys.argv[4:]))
