"""GPyTorch's inducing-point model on kin40k, as a side of the benchmark.

usage: kin40k_peer.py FILE TRAINING_ROWS TEST_ROWS RANK STEPS THREADS
"""
import math
import sys
import time
from typing import Any

import gpytorch
import numpy as np
import torch

LEARNING_RATE = 0.1


class Sparse(gpytorch.models.ExactGP):  # type: ignore[misc]
    def __init__(self, x: Any, y: Any, rank: int) -> None:
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
        exact = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=x.shape[1]))
        self.level = gpytorch.means.ConstantMean()
        self.kernel = gpytorch.kernels.InducingPointKernel(exact, x[:rank].clone(), self.likelihood)

    def forward(self, x: Any) -> Any:
        return gpytorch.distributions.MultivariateNormal(self.level(x), self.kernel(x))


def fit(x: Any, y: Any, rank: int, steps: int) -> tuple[Sparse, float]:
    """Adam moves the parameters and the inducing points. Also gives the last bound."""
    model = Sparse(x, y, rank).double().train()
    bound = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    adam = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE)
    for _ in range(steps):
        adam.zero_grad()
        loss = -bound(model(x), y)
        loss.backward()
        adam.step()
    return model.eval(), -loss.item() * len(y)


def main(path: str, training: int, test: int, rank: int, steps: int, threads: int) -> None:
    torch.set_num_threads(threads)
    rows = torch.from_numpy(np.loadtxt(path, delimiter=",", skiprows=1))
    x, y = rows[:, :-1].contiguous(), rows[:, -1].contiguous()
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        model, bound = fit(x[:training], y[:training], rank, steps)
        with torch.no_grad():
            predicted = model.likelihood(model(x[-test:]))
            squares, variance = (y[-test:] - predicted.mean) ** 2, predicted.variance
        seconds = time.perf_counter() - start
        log_score = -(squares / variance + torch.log(2 * math.pi * variance)).mean() / 2
        print(seconds, squares.mean().sqrt().item(),
              f"log score {log_score:.4f}; evidence {bound:.1f}; rank {rank}; {steps} steps of "
              f"Adam at {LEARNING_RATE}; version {gpytorch.__version__}; {threads} threads",
              flush=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
