"""Checks docs/converting.md by running it: each row of kernels, and each pair of programs.

A package that is not installed is left out, and named. `./dev bench --peers` installs the Python
ones but for GPy, which is looked for in this Python; gstat is Debian's r-cran-gstat.
"""
import math
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from jobs import BUILD, HERE, HOMES, python_of

TOLERANCE = 1e-7
VALUES = {"v": 1.7, "l": 0.8, "l2": 1.9, "p": 1.3, "a": 2.3, "c": 0.6, "q": 3.1}
POINTS = [[0.3, 0.2], [0.45, 0.9], [0.9, -0.1], [2.2, 0.7]]
SETTINGS = "".join(f"{name} = {value}\n" for name, value in VALUES.items())


@dataclass
class Package:
    imports: str
    row: str  # the kernel `k` between the first row of the matrix `x` and each


PACKAGES = {
    "scikit-learn": Package("from sklearn.gaussian_process.kernels import *", "k(x)[0]"),
    "GPy": Package("from GPy.kern import *", "k.K(x)[0]"),
    "GPyTorch": Package("import torch; torch.set_default_dtype(torch.float64)\n"
                        "from gpytorch.kernels import *",
                        "k(torch.tensor(x)).to_dense()[0].tolist()"),
    "george": Package("from george.kernels import *", "k.get_value(x)[0]"),
    "celerite2": Package("from celerite2.terms import *", "k.get_value(x[:, 0] - x[0, 0])"),
    "gstat": Package("library(gstat)", ""),
}


def run(command: list[str], program: str) -> list[list[float]]:
    """The numbers on each line that a program prints."""
    done = subprocess.run(command, input=program, capture_output=True, text=True, cwd=HERE.parent)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return [list(map(float, line.split())) for line in done.stdout.splitlines()]


def interpreter(name: str) -> list[str]:
    if name == "gstat":
        return ["Rscript", "-"]
    return [str(python_of(name) if name in HOMES else Path(sys.executable)), "-"]


def lua(program: str) -> list[list[float]]:
    return run([str(BUILD / "covary"), "-e", program], "")


def points(row: str) -> list[list[float]]:
    return [point if "l2" in row else point[:1] for point in POINTS]


def their_row(name: str, kernel: str) -> str:
    if name != "gstat":
        return f"k, x = {kernel}, np.array({points(kernel)})\nprint(*{PACKAGES[name].row})\n"
    steps = [[a - b for a, b in zip(point, points(kernel)[0])] for point in points(kernel)[1:]]
    return "".join(
        f"cat(format(variogramLine({kernel}, dist_vector = {math.hypot(*step)}, dir = "
        f"c{(*step, 0, 0)[:3]} / {math.hypot(*step)})$gamma, digits = 15), '')\n"
        for step in steps) + "cat('\\n')\n"


def our_row(name: str, kernel: str) -> str:
    x = str(points(kernel)).replace("[", "{").replace("]", "}")
    row = "(K[1][1] + K[i][i]) / 2 - K[1][i]" if name == "gstat" else "K[1][i]"
    return (f"K = gp.kernel({kernel})({x})\nfor i = {2 if name == 'gstat' else 1}, #K do "
            f"io.write(('%.17g '):format({row})) end print()\n")


def check(name: str, section: str) -> bool:
    command = interpreter(name)
    try:
        run(command, PACKAGES[name].imports)
    except (OSError, RuntimeError):
        print(f"{name}: not installed, so not checked")
        return True
    table = section.partition("| Note |\n")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| `(.*?)` \| `(.*?)` \|", table, re.MULTILINE)
    assert len(rows) == table.count("\n") > 0, f"{name}: a row of the table cannot be read"
    start = PACKAGES[name].imports + ("\n" if name == "gstat" else "\nimport numpy as np\n")
    theirs = run(command, start + SETTINGS + "".join(their_row(name, row[0]) for row in rows))
    ours = lua(SETTINGS + "".join(our_row(name, row[1]) for row in rows))
    their_program, our_program = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    theirs, ours = theirs + run(command, their_program), ours + lua(our_program)
    labels, worst = [row[0] for row in rows] + ["the programs"], 0.0
    for label, want, got in zip(labels, theirs, ours, strict=True):
        misses = [abs(a - b) / max(abs(a), 1e-3) for a, b in zip(want, got, strict=True)]
        if not all(miss <= TOLERANCE for miss in misses):
            print(f"{name}: {label} gives {want}, and Covary {got}")
            misses = [math.inf]
        worst = max(worst, *misses)
    print(f"{name}: {len(rows)} kernels and the programs differ by at most {worst:.1e}")
    return worst <= TOLERANCE


def main() -> None:
    page = (HERE.parent / "docs" / "converting.md").read_text()
    sections = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", page, re.MULTILINE | re.DOTALL))
    sys.exit(0 if all([check(name, sections[name]) for name in sys.argv[1:] or PACKAGES]) else 1)


if __name__ == "__main__":
    main()
