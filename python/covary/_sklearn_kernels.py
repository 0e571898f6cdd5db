"""scikit-learn's kernels as Covary's, with the same values, bounds and meaning."""
import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process import kernels as theirs

from . import kernels
from ._functions import fixed, param
from ._kernel import Kernel

_MATERNS = {0.5: "ou", 1.5: "matern32", 2.5: "matern52", math.inf: "se"}

Part = tuple[str, Any]  # the start of its parameters' names, and the kernel


def _parts(prefix: str, kernel: Any, operator: Any) -> list[Part]:
    """The terms of a sum, or the factors of a product."""
    if kernel.__class__ is not operator:
        return [(prefix, kernel)]
    return (_parts(prefix + "k1__", kernel.k1, operator)
            + _parts(prefix + "k2__", kernel.k2, operator))


class Translation:
    """`kernel` and `noise` are options of a model, whose parameters have scikit-learn's names."""

    def __init__(self, original: Any, inputs: int, has_noise: bool) -> None:
        self.original, self.inputs = original, inputs
        #: By name, our parameters for each of theirs, and the power of theirs that ours are.
        self.free: dict[str, tuple[list[str], int]] = {}
        terms = _parts("", original, theirs.Sum)
        white = [term for term in terms if has_noise and type(term[1]) is theirs.WhiteKernel][:1]
        self.allows_white = not has_noise
        self.noise: Any = self._param(*white[0], "noise_level") if white else False
        rest = [self._product(*term) for term in terms if not (white and term is white[0])]
        self.kernel: Kernel = sum(rest[1:], rest[0]) if rest else kernels.constant(
            variance=fixed(np.finfo(float).tiny))

    def _param(self, prefix: str, kernel: Any, name: str, power: int = 1) -> Any:
        values = np.ravel(getattr(kernel, name)).astype(float) ** power
        about = getattr(kernel, "hyperparameter_" + name)
        if about.fixed:
            made = [fixed(value) for value in values]
        else:
            names = [prefix + name + (f"_{j}" if len(values) > 1 else "")
                     for j in range(len(values))]
            self.free[prefix + name] = names, power
            # scikit-learn too moves a start that is outside its bounds.
            made = [param(min(max(value, low), high), name=own, min=low or None,
                          max=high if high < math.inf else None)
                    for value, own, (low, high) in zip(values, names, about.bounds ** power)]
        return made if len(made) > 1 else made[0]

    def _product(self, prefix: str, kernel: Any) -> Kernel:
        """A constant factor becomes another's variance, which the solvers and the fit expect."""
        factors = _parts(prefix, kernel, theirs.Product)
        constants = [part for part in factors if type(part[1]) is theirs.ConstantKernel]
        simple = [part for part in factors if not isinstance(
            part[1], (theirs.ConstantKernel, theirs.Sum, theirs.Exponentiation))]
        scaled = simple[0] if constants and simple else None
        made = []
        for part in factors:
            if part is scaled:
                made.append(self._factor(*part, self._param(*constants[0], "constant_value")))
            elif not (scaled and part is constants[0]):
                made.append(self._factor(*part, fixed(1)))
        return reduce(Kernel.__mul__, made)

    def _factor(self, prefix: str, kernel: Any, variance: Any) -> Kernel:
        def own(name: str, power: int = 1) -> Any:
            return self._param(prefix, kernel, name, power)
        kind = type(kernel)
        if kind is theirs.Sum:
            terms = [self._product(*term) for term in _parts(prefix, kernel, kind)]
            return sum(terms[1:], terms[0])
        if kind is theirs.Exponentiation and kernel.exponent in range(1, 33):
            base = self._product(prefix + "kernel__", kernel.kernel)
            return reduce(Kernel.__mul__, [base] * int(kernel.exponent))
        if kind is theirs.ConstantKernel:
            return kernels.constant(variance=own("constant_value"))
        if kind is theirs.WhiteKernel and self.allows_white:
            return kernels.white(variance=own("noise_level")) * kernels.constant(variance=variance)
        if kind is theirs.RBF or kind is theirs.Matern:
            nu = getattr(kernel, "nu", math.inf)
            shape = {} if nu in _MATERNS else {"nu": fixed(nu)}
            made: Kernel = getattr(kernels, _MATERNS.get(nu, "matern"))(
                variance=variance, length=own("length_scale"), **shape)
            return made
        if kind is theirs.RationalQuadratic:
            return kernels.rq(variance=variance, length=own("length_scale"), alpha=own("alpha"))
        if kind is theirs.DotProduct:
            return kernels.polynomial(variance=variance, offset=own("sigma_0", 2), degree=1)
        if kind is theirs.ExpSineSquared and self.inputs == 1:
            return kernels.periodic(variance=variance, length=own("length_scale"),
                                    period=own("periodicity"))
        raise ValueError(f"{kernel!r} has no counterpart here: " + {
            theirs.ExpSineSquared: "it is no valid covariance on several inputs; use "
                                   "covary.kernels.periodic",
            theirs.WhiteKernel: "the noise must be one term of the outermost sum",
            theirs.Exponentiation: "the exponent must be a whole number from 1 to 32",
        }.get(kind, "use one of covary.kernels, or write its formula with covary.define"))

    def with_values(self, params: Mapping[str, float]) -> Any:
        """scikit-learn's kernel with a model's values."""
        values = {name: np.array([params[own] for own in names]) ** (1 / power)
                  for name, (names, power) in self.free.items()}
        return clone(self.original).set_params(**{
            name: value if len(value) > 1 else float(value[0]) for name, value in values.items()})

    def theta(self) -> list[tuple[str, int]]:
        """Our name and power for each entry of scikit-learn's `theta`."""
        return [(own, self.free[about.name][1]) for about in self.original.hyperparameters
                if not about.fixed for own in self.free[about.name][0]]
