"""scikit-learn's GaussianProcessClassifier, as a side of the benchmark.

usage: classify_peer.py COVARY classify.lua ROWS
"""
import subprocess
import sys
import time

import numpy as np
import sklearn
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF

text = subprocess.check_output([*sys.argv[1:3], "data", sys.argv[3]], text=True)
data = np.loadtxt(text.splitlines(), delimiter=",", skiprows=1)

print("ready", flush=True)
for _ in sys.stdin:
    start = time.perf_counter()
    fitted = GaussianProcessClassifier(1.0 * RBF(1.0)).fit(data[:, :2], data[:, 2])
    print(time.perf_counter() - start, fitted.log_marginal_likelihood_value_,
          f"{sklearn.__version__}; {fitted.kernel_}", flush=True)
