"""Tries an installed wheel, from a folder in which it may write."""
import os
import re
import subprocess
import sys
from pathlib import Path

import covary

package, program = Path(covary.__file__).resolve().parent, Path(sys.prefix, "bin", "covary")
assert package.is_relative_to(Path(sys.prefix).resolve()), package
assert Path(covary.get_include(), "covary", "plugin.h").exists()
assert (package / "py.typed").exists()

# What it needs must come from inside it, but for what every Linux has.
for binary in package / "_engine.abi3.so", package / "bin" / "covary":
    listing = subprocess.check_output(["ldd", binary], text=True)
    for name, path in re.findall(r"(\S+) => (\S+)", listing):
        assert Path(path).resolve().is_relative_to(package) or re.match(
            r"lib(c|m|mvec|gcc_s|stdc\+\+|tinfo)\.", name), f"{name} => {path}"

subprocess.run([program, "plugin", "new", "own"], check=True, stdout=subprocess.DEVNULL)
subprocess.run([program, "plugin", "build", "own.c"], check=True, stdout=subprocess.DEVNULL)
own, = covary.load_plugin("own.so")
m = covary.Model(x=[1, 2, 3, 4, 5, 6], y=[1, 3, 2, 5, 4, 4], kernel=covary.kernels.se + own)
m.save("model.json")
shown = subprocess.check_output([program, "-e", "print((gp.load('model.json'):evidence()))"],
                                env=os.environ | {"COVARY_PLUGIN_PATH": "."})
assert abs(float(shown) - m.evidence()) < 1e-9, shown
print(f"evidence {m.evidence():.4f}")
