"""Derived parameters, and kernels that hold formulas."""
import math
import pickle
import unittest

import numpy as np

import covary
from covary import Model
from covary import kernels as K

X = np.linspace(0.5, 6, 30)
Y = np.sin(X**1.5)


class Formulas(unittest.TestCase):
    def test_arithmetic_derives_parameters(self) -> None:
        period = covary.param(4, name="P")
        size = covary.formula("exp(a)", {"a": 0.5})
        k = K.sho(period=period) + size * K.sho(period=np.float64(1) + -(2 - period) / 2)
        m = Model(x=X, y=Y, kernel=pickle.loads(pickle.dumps(k)))
        self.assertEqual(m.params()["P"], 4)
        self.assertNotIn("sho_2.period", m.params())
        self.assertEqual(m.params(derived=True)["sho_2.period"], 2)
        self.assertAlmostEqual(m.params(derived=True)["constant.variance"], math.exp(0.5))

    def test_compositions_go_by_name(self) -> None:
        m = Model(x=X, y=Y, kernel=K.rotation(period=3))
        self.assertEqual(m.params()["rotation.period"], 3)
        k = K.quasiperiodic(period=3, length=6)
        self.assertAlmostEqual(k([0], [3])[0, 0], math.exp(-1 / 8))

    def test_a_formula_is_the_function(self) -> None:
        by_formula = pickle.loads(pickle.dumps(covary.warp(K.se, "x^a", {"a": 1.5})))
        by_function = covary.warp(K.se, lambda x: x**1.5)
        np.testing.assert_allclose(by_formula(X), by_function(X), atol=1e-12)
        np.testing.assert_allclose(covary.stretch(K.se, "2")(X), K.se(length=2)(X), atol=1e-12)

    def test_nonstationary(self) -> None:
        m = Model(x=X, y=Y, kernel=covary.nonstationary(K.se, length=["x"]))
        m.fit(average=False)
        self.assertLess(pickle.loads(pickle.dumps(m)).params()["nonstationary.length[x]"], 0)


if __name__ == "__main__":
    unittest.main()
