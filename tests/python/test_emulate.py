"""Designs, curves and calibration."""
import pickle
import unittest
from typing import Any

import covary
import numpy as np

TIMES = np.linspace(0, 3, 30)


def simulate(x: Any) -> Any:
    return np.exp(-x[:, :1] * TIMES) * x[:, 1:]


class Emulation(unittest.TestCase):
    def test_named_runs_are_a_table(self) -> None:
        bounds = {"width": (0, 1), "load": (1, 2)}
        runs = covary.design(12, bounds)
        self.assertEqual(list(runs), ["width", "load"])
        np.testing.assert_allclose(np.sort(runs["width"]), (np.arange(12) + 0.5) / 12)
        m = covary.Model(x=runs, y=runs["width"] * runs["load"])
        m.fit()
        more = m.next(3, bounds=bounds, threshold=1,
                      pending=covary.design(1, bounds, existing=runs))
        np.testing.assert_allclose(more["width"] * more["load"], 1, atol=0.2)

    def test_curves_are_predicted_and_calibrated(self) -> None:
        x = covary.design(20, [(0.2, 1), (1, 2)])
        m = covary.Model(x=x, y=simulate(x), curves=TIMES)
        m.fit()
        new = np.array([[0.5, 1.3], [0.9, 1.8]])
        p = m.predict(new)
        np.testing.assert_allclose(p.mean, simulate(new), atol=0.01)
        np.testing.assert_allclose(m.predict(new, output=4).mean, p.mean[:, 4], atol=1e-8)
        np.testing.assert_allclose(m.output(4).predict(new).mean, p.mean[:, 4], atol=0.01)
        np.testing.assert_allclose(pickle.loads(pickle.dumps(m)).predict(new).mean, p.mean)
        self.assertLess(covary.score(simulate(new), p).rmse, 0.01)
        self.assertEqual(m.loo().residual.shape, (20, 30))
        self.assertEqual(np.shape(m.sample(new, 5)), (5, 2, 30))
        self.assertEqual(m.next(2).shape, (2, 2))
        self.assertIn("curves of 30 outputs", repr(m) + m._repr_html_())
        c = m.calibrate(y=simulate(new)[0], errors=0.01, unknown={"x2": covary.uniform(1, 1.5)})
        run = c.mcmc(draws=200, warmup=60, seed=1)
        self.assertAlmostEqual(run.draws["x1"].mean(), 0.5, delta=0.02)


if __name__ == "__main__":
    unittest.main()
