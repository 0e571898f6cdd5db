"""What the tests of the Python package share."""
import os
import subprocess
import tempfile
import unittest
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import covary

SOURCE = Path(__file__).resolve().parents[2]


def surface(rows: int = 40, inputs: int = 2, seed: int = 0) -> tuple[Any, Any]:
    generator = np.random.default_rng(seed)
    x = generator.uniform(0, 3, (rows, inputs))
    return x, np.sin(2 * x[:, 0]) + x[:, -1] / 2 + generator.normal(0, 0.1, rows)


def se(a: Any, b: Any, variance: float, length: float) -> Any:
    return variance * np.exp(-((a[:, None] - b[None]) ** 2).sum(-1) / (2 * length ** 2))


def log_density(covariance: Any, y: Any) -> float:
    return float(-(y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(covariance)[1]
                   + len(y) * np.log(2 * np.pi)) / 2)


def near(actual: Any, expected: Any, tolerance: float = 1e-9) -> None:
    assert np.shape(actual) == np.shape(expected), (np.shape(actual), np.shape(expected))
    np.testing.assert_allclose(actual, expected, tolerance, tolerance)


def program(*arguments: str | Path) -> str:
    return subprocess.run([os.environ["COVARY"], *arguments], stdout=subprocess.PIPE, text=True,
                          check=True).stdout


class Case(unittest.TestCase):
    """Runs in a scratch folder, and passes over the warnings of fits."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        warnings.simplefilter("ignore", covary.FitWarning)
