"""GIS files from Python, where Covary was built with GDAL."""
import os
import pickle
import tempfile
import unittest
from pathlib import Path

import numpy as np

import covary

MODULE = Path(os.environ["COVARY_BUILD"], os.environ["COVARY_LIB"], "covary", "gis.so")


@unittest.skipUnless(MODULE.exists(), "built without GDAL")
class Files(unittest.TestCase):
    def test_a_map_is_written_and_its_cells_keep_their_system(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        x, y = np.random.default_rng(1).uniform((180, 330), (182, 331), (30, 2)).T
        m = covary.Model(data={"X": x, "Y": y, "z": np.sin(3 * x)}, x=["X", "Y"], y="z",
                         kernel="ou{length=1}", noise=0.1, crs="EPSG:28992 km")
        self.assertEqual(pickle.loads(pickle.dumps(m)).crs(), "EPSG:28992 km")
        m.raster(folder / "z.tif", cell=0.25, extent=[180, 182, 330, 331])
        cells = pickle.loads(pickle.dumps(covary.read(folder / "z.tif")))
        self.assertEqual((len(cells.x), cells.x[0], cells.y[0]), (32, 180125, 330875))
        np.testing.assert_allclose(m.predict(cells).mean, cells["mean"], atol=1e-10)
        lon, lat = covary.reproject(cells.x, cells.y, "EPSG:28992", "EPSG:4326")
        found = covary.extract({"lon": lon, "lat": lat}, folder / "z.tif:sd", crs="EPSG:4326")
        np.testing.assert_array_equal(found, cells.sd)
        cells["x"] /= 1000
        cells["y"] /= 1000
        np.testing.assert_allclose(m.predict(cells).mean, cells["mean"], atol=1e-10)
        ax = m.plot(show="sd", log=True)
        self.assertEqual(type(ax.collections[0].norm).__name__, "LogNorm")


if __name__ == "__main__":
    unittest.main()
