"""The estimators, against scikit-learn's checks and its own Gaussian processes."""
import subprocess
import sys
import unittest
import warnings

import numpy as np
import pandas as pd
from common import Case, near, surface
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process import kernels as S
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import covary
from covary import GPClassifier, GPRegressor

X, Y = surface(40)
AT = surface(5, seed=1)[0]
KERNELS = [
    2.0 * S.RBF([1, 2]) + S.WhiteKernel(0.1), S.RBF(0.3), S.WhiteKernel(0.5),
    S.Matern(nu=0.5) + S.Matern(nu=1.5) * 3 + S.Matern(2, "fixed", nu=2.5) + S.Matern(nu=np.inf),
    S.WhiteKernel(0.2, "fixed") + 2 * (S.RationalQuadratic(2, 0.5) + S.ConstantKernel(3)) * 4,
    0.5 * S.DotProduct(2) ** 2 + S.WhiteKernel()]


class Checks(Case):
    def test_scikit_learns_own(self) -> None:
        warnings.filterwarnings("ignore", "Skipping check")
        check_estimator(GPRegressor())
        check_estimator(GPClassifier())

    def test_only_the_estimators_import_it(self) -> None:
        subprocess.run([sys.executable, "-c", "import sys; sys.modules.update(dict.fromkeys("
                        "['sklearn', 'scipy', 'pandas', 'matplotlib'])); from covary import *;"
                        "Model([1, 2], [1, 2]).predict([3])"], check=True)


class Regression(Case):
    def test_its_kernels_give_its_numbers(self) -> None:
        cases = [(kernel, X, AT) for kernel in KERNELS]
        cases.append((2 * S.ExpSineSquared(2, 3) * S.RBF(9), X[:, :1], AT[:, :1]))
        for i, (kernel, x, at) in enumerate(cases):
            options = {"optimizer": None, "normalize_y": i % 2 == 0,
                       "alpha": np.linspace(0.01, 0.1, len(X)) if i % 3 else 0.01}
            ours, theirs = (kind(kernel, **options).fit(x, Y)
                            for kind in (GPRegressor, GaussianProcessRegressor))
            for asked in {"return_std": True}, {"return_cov": True}:
                for a, b in zip(ours.predict(at, **asked), theirs.predict(at, **asked)):
                    near(a, b, 1e-7)
            near(ours.log_marginal_likelihood_value_, theirs.log_marginal_likelihood_value_)
            for a, b in zip(ours.log_marginal_likelihood(kernel.theta + 0.1, True),
                            theirs.log_marginal_likelihood(kernel.theta + 0.1, True)):
                near(a, b, 1e-6)

    def test_a_fit_finds_its_optimum_within_its_bounds(self) -> None:
        warnings.simplefilter("ignore")
        for kernel in KERNELS[0], 1.0 * S.Matern(0.1, (0.01, 0.5), nu=1.2) + S.WhiteKernel():
            ours = GPRegressor(kernel).fit(X, Y)
            theirs = GaussianProcessRegressor(kernel).fit(X, Y)
            near(ours.kernel_.theta, theirs.kernel_.theta, 5e-3)
            near(ours.predict(AT), theirs.predict(AT), 1e-3)

    def test_without_a_kernel_the_sd_and_the_draws_include_the_noise(self) -> None:
        ours = GPRegressor().fit(X, Y + 1000)
        mean, sd = ours.predict(AT, return_std=True)
        near(sd, ours.model_.predict(AT).sd_obs)
        near(GPRegressor(average=False).fit(X, Y + 1000).predict(AT, return_std=True)[1],
             ours.model_.predict(AT, best=True).sd_obs, 1e-6)
        draws = ours.sample_y(AT, 4000)
        near(draws.mean(1) - mean, np.zeros(5), 0.02)
        near(draws.std(1) / sd, np.ones(5), 0.06)
        near(ours.sample_y(AT, 2), ours.sample_y(AT, 2))

    def test_the_prior_and_several_targets(self) -> None:
        ours = GPRegressor(KERNELS[0], optimizer=None)
        theirs = GaussianProcessRegressor(KERNELS[0], optimizer=None)
        near(ours.predict(AT, return_cov=True)[1], theirs.predict(AT, return_cov=True)[1])
        ours.fit(X, np.c_[Y, -Y / 2])
        theirs.fit(X, np.c_[Y, -Y / 2])
        near(ours.predict(AT, return_std=True), theirs.predict(AT, return_std=True), 1e-7)
        self.assertEqual(ours.sample_y(AT, 3).shape, theirs.sample_y(AT, 3).shape)

    def test_kernels_without_a_counterpart_are_named(self) -> None:
        for kernel in S.PairwiseKernel(), S.RBF() ** 0.5, S.ExpSineSquared():
            self.assertRaisesRegex(ValueError, "no counterpart", GPRegressor(kernel).fit, X, Y)

    def test_a_pipelines_steps_keep_their_names(self) -> None:
        scores = [GridSearchCV(make_pipeline(StandardScaler(), kind(S.RBF(), optimizer=None)),
                               {"gaussianprocessregressor__alpha": [0.01, 1]}, cv=2).fit(X, Y)
                  .cv_results_["mean_test_score"]
                  for kind in (covary.GaussianProcessRegressor, GaussianProcessRegressor)]
        near(scores[0], scores[1], 1e-7)

    def test_a_likelihood_without_noise(self) -> None:
        counts = np.round(np.exp(Y))
        ours = GPRegressor(optimizer=None, options={"likelihood": "poisson"}).fit(X, counts)
        near(ours.predict(AT), covary.Model(X, counts, likelihood="poisson").predict(AT).mean)

    def test_pipelines_and_grid_searches(self) -> None:
        kernels = ["constant", covary.kernels.matern52(ard=True), S.DotProduct() + S.WhiteKernel()]
        search = GridSearchCV(make_pipeline(StandardScaler(), GPRegressor()), cv=3, n_jobs=2,
                              param_grid={"gpregressor__kernel": kernels}, error_score="raise")
        self.assertEqual(search.fit(X, Y).best_index_, 1)
        data = pd.DataFrame(X, columns=["a", "b"])
        self.assertGreater(GPRegressor("se{dims='a'} + linear").fit(data, Y).score(data, Y), 0.9)


class Classification(Case):
    def test_its_kernels_give_its_probabilities(self) -> None:
        for labels in np.where(Y > 0.8, "yes", "no"), np.digitize(Y, [0.3, 1.2]) * 10:
            ours, theirs = (kind(3 * S.RBF(0.8), optimizer=None).fit(X, labels)
                            for kind in (GPClassifier, GaussianProcessClassifier))
            near(ours.log_marginal_likelihood_value_, theirs.log_marginal_likelihood_value_, 1e-6)
            near(ours.predict_proba(AT), theirs.predict_proba(AT), 1e-3)
            self.assertEqual(list(ours.predict(AT)), list(theirs.predict(AT)))

    def test_a_fit_of_several_classes_gives_its_probabilities(self) -> None:
        labels, kernel = np.digitize(Y, [0.3, 1.2]), S.ConstantKernel(9, "fixed") * S.RBF()
        ours, theirs = (kind(kernel).fit(X, labels)
                        for kind in (GPClassifier, GaussianProcessClassifier))
        near(ours.predict_proba(AT), theirs.predict_proba(AT), 2e-3)

    def test_the_latent_function_is_that_of_laplaces_approximation(self) -> None:
        kernel, labels = 3 * S.RBF(0.8), Y > 0.8
        fitted = GaussianProcessClassifier(kernel, optimizer=None).fit(X, labels).base_estimator_
        cross = kernel(X, AT)
        explained = np.linalg.solve(fitted.L_, fitted.W_sr_[:, None] * cross)
        near(GPClassifier(kernel, optimizer=None).fit(X, labels).latent_mean_and_variance(AT),
             [cross.T @ (labels - fitted.pi_), 3 - (explained ** 2).sum(0)], 1e-4)


if __name__ == "__main__":
    unittest.main()
