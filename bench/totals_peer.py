"""OpenTURNS's kriging of Ishigami's function and its Sobol indices, as a side of the benchmark.

usage: totals_peer.py RUNS
"""
import math
import sys
import time

import openturns as ot

TRUTH = [0.3139, 0.4424, 0, 0.5576, 0.4424, 0.2437]
PAIRS = 65536


def main(path: str) -> None:
    ot.Log.Show(ot.Log.NONE)
    runs = ot.Sample.ImportFromCSVFile(path, ",")
    inputs = ot.ComposedDistribution([ot.Uniform(-math.pi, math.pi)] * 3)
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        kriging = ot.KrigingAlgorithm(runs[:, :3], runs[:, 3], ot.SquaredExponential([1.0] * 3),
                                      ot.ConstantBasisFactory(3).build())
        kriging.run()
        design = ot.SobolIndicesExperiment(inputs, PAIRS).generate()
        values = kriging.getResult().getMetaModel()(design)
        found = ot.SaltelliSensitivityAlgorithm(design, values, PAIRS)
        indices = [*found.getFirstOrderIndices(), *found.getTotalOrderIndices()]
        worst = max(abs(index - true) for index, true in zip(indices, TRUTH))
        print(time.perf_counter() - start, worst, f"version {ot.__version__}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
