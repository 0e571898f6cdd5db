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

data, new = (np.loadtxt(subprocess.check_output([*sys.argv[1:3], task, sys.argv[3]], text=True)
                        .splitlines(), delimiter=",", skiprows=1) for task in ("data", "new"))

print("ready", flush=True)
for _ in sys.stdin:
    start = time.perf_counter()
    fitted = GaussianProcessClassifier(1.0 * RBF(1.0)).fit(data[:, :2], data[:, 2])
    seconds, p = time.perf_counter() - start, fitted.predict_proba(new[:, :2])[:, 1]
    loss = -np.mean(new[:, 2] * np.log(p) + (1 - new[:, 2]) * np.log1p(-p))
    print(seconds, loss, f"{sklearn.__version__}; {fitted.kernel_}", flush=True)
