"""The call for samplers, against dense algebra in NumPy."""
import pickle
import unittest
from typing import Any

import numpy as np
import pandas as pd
from common import Case, log_density, near

import covary
from covary import Model

RANDOM = np.random.default_rng(0)
T = RANDOM.uniform(0, 20, 50)  # not in order
Y, ERRORS = RANDOM.normal(size=50), RANDOM.uniform(0.1, 0.3, 50)


def covariance(params: Any, errors: Any) -> Any:
    variance, length, noise = params
    return variance * np.exp(-abs(T[:, None] - T) / length) + np.diag(noise + errors ** 2)


def differences(f: Any, at: Any) -> Any:
    return np.array([(f(at + step) - f(at - step)) / 2e-6 for step in 1e-6 * np.eye(len(at))])


class Sampling(Case):
    def test_values_and_gradients_on_each_solver(self) -> None:
        for solver in "dense", "statespace", "vecchia":
            m = Model(T, 0 * T, errors=0.2, noise=True, kernel="ou", mean="zero", solver=solver,
                      neighbours=49 if solver == "vecchia" else None)
            f = m.log_likelihood()
            self.assertEqual(f.names, ["ou.variance", "ou.length", "noise"])
            for y, errors in (Y, None), (-Y / 2, ERRORS), (Y, 2 * ERRORS), (Y, None):
                params = RANDOM.uniform(0.5, 2, 3)
                own = np.full(50, 0.2) if errors is None else errors
                a = covariance(params, own)
                near(f(params, y, errors), log_density(a, y))
                found, alpha = f.gradient(params, y, errors, noise=True), np.linalg.solve(a, y)
                near(found.value, log_density(a, y))
                near(found.y, -alpha)
                near(found.noise, (alpha ** 2 - np.diag(np.linalg.inv(a))) / 2)
                near(found.params,
                     differences(lambda p: log_density(covariance(p, own), y), params), 1e-6)
            near(f(), m.evidence())

    def test_estimated_means_curves_and_student_processes(self) -> None:
        curve = {"f": lambda t, p: p.slope * t, "params": {"slope": 0.1}}
        choices: list[Any] = [{"mean": "linear"}, {"mean": curve}, {"process": "student"}]
        for options in choices:
            f = Model(T, Y, errors=ERRORS, kernel="se", **options).log_likelihood()
            found = f.gradient(f.start, Y, ERRORS)
            near(found.params, differences(f, f.start), 1e-5)
            near(found.y, differences(lambda y: f(y=y), Y), 1e-5)
            near(2 * ERRORS * found.noise, differences(lambda e: f(errors=e), ERRORS), 1e-5)

    def test_what_cannot_be_has_no_probability(self) -> None:
        kernel = covary.kernels.se(length=covary.param(1, max=1e9))
        f = Model(T, Y, kernel=kernel, noise=False).log_likelihood()
        for params in [-1, 1], [1, 1e10], [1, np.inf], [1, 1e8]:
            self.assertEqual(f(params), -np.inf)
            near(f.gradient(params).params, [0, 0])
        self.assertTrue(np.isfinite(f([1, 0.01])))

    def test_bad_arguments(self) -> None:
        f = Model(T, Y, kernel="se").log_likelihood()
        self.assertRaisesRegex(ValueError, r"shape \(3,\)", f, [1, 2])
        self.assertRaisesRegex(ValueError, r"shape \(50,\)", f, f.start, Y[1:])
        self.assertRaisesRegex(ValueError, "se.length is NaN", f, [1, np.nan, 1])
        self.assertRaisesRegex(ValueError, "y is NaN", f, f.start, Y * np.nan)
        self.assertRaisesRegex(ValueError, "made with errors", f, f.start, Y, ERRORS)
        near(f(), Model(T, Y, kernel="se").evidence())

    def test_names_masks_and_one_error_for_all(self) -> None:
        f = Model(T, Y, errors=ERRORS, noise=True, kernel="ou", mean="zero").log_likelihood()
        named = {"noise": 3.0, "ou.length": 2.0, "ou.variance": 1.0}
        for params in named, pd.Series(named), pd.Series([1, 2, 3]):
            near(f(params, Y, 0.5), log_density(covariance([1, 2, 3], np.full(50, 0.5)), Y))
        self.assertRaisesRegex(ValueError, "no 'ou.variance'", f, {"noise": 1})
        self.assertRaisesRegex(ValueError, "y is NaN", f, f.start, np.ma.array(Y, mask=Y > 1))
        self.assertRaisesRegex(TypeError, "complex", f, f.start, Y + 1j)

    def test_other_likelihoods_take_parameters(self) -> None:
        m = Model(T, RANDOM.poisson(3, 50), likelihood="poisson", kernel="se")
        f = m.log_likelihood()
        near(f([0.5, 2]), m.set(dict(zip(f.names, [0.5, 2]))).evidence(), 1e-7)
        self.assertRaisesRegex(ValueError, "Gaussian noise", f, f.start, Y)

    def test_a_pickle_has_the_models_own_values(self) -> None:
        m = Model(T, Y, kernel="ou")
        f = m.log_likelihood()
        value = f([1, 2, 3], -Y / 2)
        twin = pickle.loads(pickle.dumps(f))
        near([twin(), twin([1, 2, 3], -Y / 2)], [m.evidence(), value])


if __name__ == "__main__":
    unittest.main()
