"""GPyTorch's side of slopes.py. usage: slopes_peer.py POINTS INPUTS THREADS"""
import sys
import time


def main(count: int, inputs: int, threads: int) -> None:
    import gpytorch
    import torch
    from gpytorch import distributions, kernels, settings

    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(threads)
    row, column = torch.arange(1.0, count + 1), torch.arange(1.0, inputs + 1)
    x = 3 * (row[:, None] * torch.sqrt(column + 0.3) % 1)
    y = torch.cat([x.sin().sum(1, keepdim=True), x.cos()], 1).flatten()
    bell = kernels.RBFKernelGrad(ard_num_dims=inputs).initialize(lengthscale=1 + column / 4)
    kernel = kernels.ScaleKernel(bell).initialize(outputscale=1.0)
    likelihood = gpytorch.likelihoods.GaussianLikelihood().initialize(noise=0.01)
    mean, params = torch.zeros_like(y), [*kernel.parameters(), *likelihood.parameters()]

    def step() -> float:
        # Its fast computations are iterative approximations; without them it takes the Cholesky.
        with settings.fast_computations(False, False, False), settings.debug(False):
            evidence = likelihood(distributions.MultivariateNormal(mean, kernel(x))).log_prob(y)
            torch.autograd.grad(evidence, params)
        return float(evidence.item())

    print("ready", flush=True)
    for least in sys.stdin:
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - start < float(least):
            value, calls = step(), calls + 1
        seconds = (time.perf_counter() - start) / calls
        print(seconds, value, f"{gpytorch.__version__}; {threads} threads", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
