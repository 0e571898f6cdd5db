"""BoTorch as a side of the benchmark, with the method and settings that its tutorials have for each
kind of job.

usage: minimize_peer.py FUNCTION INPUTS LEAST BUDGET SEEDS
"""
import math
import statistics
import sys
import time
import warnings
from typing import Any

import botorch
import gpytorch
import torch
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.utils.multi_objective.box_decompositions.dominated import DominatedPartitioning

RESTARTS, RAW_SAMPLES, BATCH = 10, 512, 4
NOISE_SDS, DRAWS = [15.19, 0.63], 128  # of Branin-Currin
MANY_INPUTS = 20
FIRST_SIDE, LEAST_SIDE, MOST_SIDE, SUCCESSES = 0.8, 0.5**7, 1.6, 10  # of a trust region


def problem(name: str, inputs: int) -> Any:
    if name == "Ackley" and inputs >= MANY_INPUTS:
        return botorch.test_functions.Ackley(inputs, bounds=[(-5, 10)] * inputs)
    kind = getattr(botorch.test_functions, name)
    return kind() if hasattr(kind, "dim") else kind(inputs)


def spread_out(f: Any, count: int, seed: int) -> Any:
    return botorch.utils.draw_sobol_samples(f.bounds, count, 1, seed=seed).squeeze(1)


def fitted(model: Any) -> Any:
    botorch.fit_gpytorch_mll(gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def by_improvement(f: Any, budget: int, seed: int) -> float:
    """The least value that the default model finds with log expected improvement."""
    x = spread_out(f, 2 * f.dim + 2, seed)
    y = -f(x).unsqueeze(-1)
    while len(y) < budget:
        unit_cube = botorch.models.transforms.Normalize(f.dim, bounds=f.bounds)
        model = fitted(botorch.models.SingleTaskGP(x, y, input_transform=unit_cube))
        gain = botorch.acquisition.LogExpectedImprovement(model, best_f=y.max())
        point, _ = botorch.optim.optimize_acqf(gain, f.bounds, 1, RESTARTS, RAW_SAMPLES)
        x, y = torch.cat([x, point]), torch.cat([y, -f(point).unsqueeze(-1)])
    return -float(y.max())


def thompson_batch(u: Any, y: Any, side: float) -> Any:
    """The best of many points in the trust region, under each of several draws of the model."""
    inputs, within = u.shape[1], gpytorch.constraints.Interval
    profile = gpytorch.kernels.MaternKernel(ard_num_dims=inputs,
                                            lengthscale_constraint=within(0.005, 4))
    noise = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=within(1e-8, 1e-3))
    model = fitted(botorch.models.SingleTaskGP(
        u, y, likelihood=noise, covar_module=gpytorch.kernels.ScaleKernel(profile)))
    lengths, centre = profile.lengthscale.detach().flatten(), u[y.argmax()]
    reach = side / 2 * lengths / lengths.log().mean().exp()
    low, high = (centre - reach).clamp(0, 1), (centre + reach).clamp(0, 1)
    count = min(5000, 100 * inputs)  # as in the paper; the tutorial has more, and is slower
    moved = low + (high - low) * torch.quasirandom.SobolEngine(inputs, scramble=True).draw(count)
    candidates = torch.where(torch.rand(count, inputs) < 20 / inputs, moved, centre)
    with torch.no_grad():
        return botorch.generation.MaxPosteriorSampling(model, replacement=False)(candidates, BATCH)


def by_trust_region(f: Any, budget: int, seed: int) -> float:
    """The least value that TuRBO-1 (Eriksson et al., 2019) finds. A spent region starts afresh."""
    low, span = f.bounds[0], f.bounds[1] - f.bounds[0]
    least, patience = math.inf, math.ceil(max(4, f.dim) / BATCH)
    while budget > 0:
        u = (spread_out(f, min(budget, 2 * f.dim), seed + 1000 * budget) - low) / span
        y, side, streak = -f(low + span * u).unsqueeze(-1), FIRST_SIDE, 0
        while len(y) < budget and side >= LEAST_SIDE:
            with gpytorch.settings.max_cholesky_size(math.inf):
                points = thompson_batch(u, y, side)[:budget - len(y)]
            values = -f(low + span * points).unsqueeze(-1)
            gained = values.max() > y.max() + 1e-3 * y.max().abs()
            streak = max(streak, 0) + 1 if gained else min(streak, 0) - 1
            if streak in (SUCCESSES, -patience):
                side, streak = min(MOST_SIDE, 2 * side) if gained else side / 2, 0
            u, y = torch.cat([u, points]), torch.cat([y, values])
        least, budget = min(least, -float(y.max())), budget - len(y)
    return least


def by_hypervolume(f: Any, budget: int, seed: int) -> float:
    """Minus the true hypervolume of the points that qLogNEHVI picks, given the noise."""
    sds = torch.tensor(NOISE_SDS)

    def measure(points: Any) -> Any:
        return -f(points) + sds * torch.randn(len(points), len(sds))

    x = spread_out(f, 2 * f.dim + 2, seed)
    y = measure(x)
    while len(y) < budget:
        model = botorch.models.ModelListGP(*(
            fitted(botorch.models.SingleTaskGP(x, y[:, [k]], (sd**2).expand(len(y), 1)))
            for k, sd in enumerate(sds)))
        gain = qLogNoisyExpectedHypervolumeImprovement(
            model, -f.ref_point, x, botorch.sampling.SobolQMCNormalSampler(torch.Size([DRAWS])),
            prune_baseline=True)
        points, _ = botorch.optim.optimize_acqf(gain, f.bounds, BATCH, RESTARTS, RAW_SAMPLES,
                                                {"batch_limit": 5, "maxiter": 200}, sequential=True)
        x, y = torch.cat([x, points]), torch.cat([y, measure(points)])
    return -float(DominatedPartitioning(-f.ref_point, -f(x)).compute_hypervolume())


def least_found(f: Any, budget: int, seed: int) -> float:
    torch.manual_seed(seed)
    if hasattr(f, "ref_point"):
        return by_hypervolume(f, budget, seed)
    return (by_trust_region if f.dim >= MANY_INPUTS else by_improvement)(f, budget, seed)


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
