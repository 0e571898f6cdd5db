"""Totals, exceedance, sensitivity and risk."""
import math
import unittest

import numpy as np
from common import Case, near

import covary
from covary import Model

X = np.random.default_rng(0).uniform(-2, 2, (30, 2))
COLUMNS = {"a": X[:, 0], "b": X[:, 1]}


def plane() -> Model:
    return Model(data=COLUMNS | {"y": 2 * X[:, 0] + X[:, 1]}, x=["a", "b"], y="y",
                 kernel="linear{variance=1}", noise=1e-6)


class Totals(Case):
    def test_groups_keep_their_labels(self) -> None:
        cells = {"a": np.array([0.0, 1, 2]), "b": np.ones(3), "area": np.array([1.0, 2, 3])}
        r = plane().total(cells, weights="area", by=[0, 0, 5], exceeds=2)
        near(r.group, [0, 5])
        near(r.mean, [7, 15], 1e-4)
        near(r.area.mean, [2, 3])
        self.assertEqual(r.draws.shape[1], 2)
        near(r.trend().mean, 8 / 5, 1e-3)
        near(r.ratio(5, 0).median, 15 / 7, 1e-3)
        near(plane().total(X, weights=np.full(30, 2.0), average=True).mean,
             (X @ [2, 1]).mean(), 1e-4)
        near(plane().total({"a": [1.0]}, by="b", at={"b": [0, 1]}).mean, [2, 3], 1e-4)
        near(plane().predict(cells, exceeds=2).exceeds, [0, 1, 1])

    def test_indices_count_from_zero(self) -> None:
        r = plane().sobol(bounds=np.array([[0, 1], [0, 1]]), draws=16, points=1024)
        near(np.asarray(r.first), [0.8, 0.2], 0.02)
        self.assertEqual(r.total["b"], r["total"][1])
        self.assertEqual(list(r.table().input), ["a", "b"])
        self.assertEqual(len(r.plot()), 3)
        with self.assertRaises(KeyError):
            r.first["c"]

    def test_distribution_and_failure(self) -> None:
        bounds = {"a": covary.normal(0, 1), "b": 1.0}
        near(plane().propagate(bounds=bounds, draws=16).sd, 2, 0.01)
        near(plane().failure(bounds=bounds, above=5, draws=16).probability,
             math.erfc(math.sqrt(2)) / 2, 0.05)


if __name__ == "__main__":
    unittest.main()
