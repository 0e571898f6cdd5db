"""Times Covary beside its peers and beside the bare linear algebra, and prints Markdown tables.

The sides of a row get the same seeded data and take turns; each one's best round counts. Run it
on a quiet machine. The environment is passed on as it is; to use fewer cores, run it under
taskset, since tinygp ignores OMP_NUM_THREADS. A peer that is not installed is left out.
The exit status is 1 if a side fails or the sides disagree, and not for a missed target.
"""
import argparse
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from averaging import averaging
from binding import python
from births import births
from approximate import approximate
from classify import classify
from cluster import cluster
from cod import cod
from draws import draws
from emulate import emulate
from families import families
from groups import groups
from jobs import BUILD, HERE, OURS, PACKAGES, PEERS, Workshop, is_installed
from kin40k import kin40k
from latent import latent
from minimize import minimize
from posterior import posterior
from search import search
from seasons import seasons
from sides import measure
from slopes import slopes
from stream import stream
from suites import SUITES as GENERAL_SUITES, Row
from survey import survey
from targets import Results, Target
from totals import totals

SUITES = {**GENERAL_SUITES, "approximate": approximate, "births": births,
          "latent": latent, "emulate": emulate,
          "stream": stream, "totals": totals, "seasons": seasons,
          "cod": cod, "groups": groups,
          "classify": classify, "averaging": averaging, "families": families,
          "python": python, "draws": draws, "survey": survey, "kin40k": kin40k, "cluster": cluster,
          "search": search, "minimize": minimize, "slopes": slopes, "posterior": posterior}
# These print their own results, and have no rows to choose from.
SCRIPTS = {"study": [str(BUILD / "covary"), "bench/study/run.lua"],
           "features": [str(BUILD / "covary"), "bench/features.lua"],
           "converting": [sys.executable, "bench/converting.py"]}
NAMES = [*SUITES, *SCRIPTS]
AGREEMENT = 1e-7  # relative


def install_peers() -> None:
    if not shutil.which("micromamba"):
        sys.exit("bench: the peers are installed with micromamba, which is not on PATH")
    for name, packages in PACKAGES.items():
        folder = PEERS / name
        if (folder / "bin" / "python").exists():
            print(f"bench: {folder} is there already", file=sys.stderr)
        elif subprocess.call(["micromamba", "create", "--yes", "--prefix", str(folder),
                              "--override-channels", "--channel", "conda-forge", *packages]):
            sys.exit(f"bench: could not install {', '.join(packages)}")


def print_table(header: list[str], rows: list[list[str]]) -> None:
    if rows:
        for cells in header, ["---"] * len(header), *rows:
            print("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        print(flush=True)


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.0f}" if seconds >= 0.1 else f"{1e3 * seconds:.3g}"


def judge(target: Target, results: Results) -> list[str]:
    what, figure = target.figure(results)
    if math.isfinite(target.least):
        wanted = "at least " + target.form.format(target.least)
    elif math.isfinite(target.most):
        wanted = "at most " + target.form.format(target.most)
    else:
        return [what, target.form.format(figure), "", ""]
    met = target.least <= figure <= target.most
    return [what, target.form.format(figure), wanted, "yes" if met else "**no**"]


def fail_disagreeing(results: Results) -> None:
    ours = results[OURS].value
    for result in results.values():
        compared = not math.isnan(ours) and (result.peer or not math.isnan(result.value))
        agrees = math.isclose(result.value, ours, rel_tol=AGREEMENT)
        if compared and not agrees and not result.error:
            result.error = f"it gives {result.value!r}, and {OURS} {ours!r}"


@dataclass
class Report:
    times: dict[str, dict[str, str]] = field(default_factory=dict)
    verdicts: list[list[str]] = field(default_factory=list)
    failures: list[list[str]] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)

    def add(self, row: Row, results: Results) -> None:
        if row.same_value:
            fail_disagreeing(results)
        sound = {name: result for name, result in results.items() if not result.error}
        self.times[row.name] = {name: milliseconds(result.seconds) if name in sound else "failed"
                                for name, result in results.items()}
        for name, result in results.items():
            if result.error:
                self.failures.append([row.name, name, result.error])
            elif result.description and (result.peer or name in (OURS, "floor", "unit")):
                self.descriptions.setdefault(name, result.description)
        for target in row.targets:
            try:
                self.verdicts.append([row.name, *judge(target, sound)])
            except KeyError:
                pass

    def show(self, title: str) -> None:
        print(f"## {title}\n")
        sides = list(dict.fromkeys(name for times in self.times.values() for name in times))
        print_table(["Time in ms", *sides], [[row, *(times.get(side, "") for side in sides)]
                                             for row, times in self.times.items()])
        print_table(["Row", "Measure", "Result", "Target", "Met"], self.verdicts)
        print_table(["Failed row", "Side", "Why"], self.failures)
        print_table(["Side", "Ran on"], [list(item) for item in self.descriptions.items()])


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    settings = [f"{name}={value}" for name, value in sorted(os.environ.items())
                if re.match("OPENBLAS_|OMP_|GOMP_|MKL_|XLA_", name)]
    return (f"{len(os.sched_getaffinity(0))} cores of {(models or [os.uname().machine])[0]}, "
            f"with {' '.join(settings) or 'no BLAS or thread settings'}.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(NAMES)}; all by default")
    add("--rows", default="", metavar="TEXT", help="only the rows whose names hold this text")
    add("--list", action="store_true", help="name the rows, and run nothing")
    add("--no-peers", action="store_true", help="leave the peers out")
    add("--shrink", type=int, default=1, metavar="N", help="try it out with sizes N times smaller")
    add("--peers", action="store_true",
        help="install the peers from conda-forge into $COVARY_PEERS, which by default is "
             "~/.cache/covary/peers, and run nothing")
    given = parser.parse_args()
    for name in given.suites:
        if name not in NAMES:
            parser.error(f"there is no suite '{name}'; there are {', '.join(NAMES)}")
    if given.shrink < 1:
        parser.error("--shrink must be at least 1")
    return given


def run_suite(title: str, rows: list[Row], with_peers: bool) -> bool:
    report = Report()
    for row in rows:
        print(f"bench: {row.name}", file=sys.stderr)
        sides = [side for side in row.sides
                 if not side.peer or (with_peers and is_installed(side.name))]
        if with_peers and len(sides) < len(row.sides):
            print("bench: peers are missing; ./dev bench --peers installs them", file=sys.stderr)
        report.add(row, measure(sides, row.rounds))
    report.show(title)
    return not report.failures


def run_script(title: str) -> bool:
    print(f"## {title}\n", flush=True)
    return subprocess.call(SCRIPTS[title], cwd=HERE.parent) == 0


def main() -> None:
    given = parse_arguments()
    if given.peers:
        return install_peers()
    with tempfile.TemporaryDirectory(prefix="covary-bench-") as folder:
        workshop = Workshop(Path(folder), given.shrink)
        names = given.suites or NAMES
        scripts = [name for name in names if name in SCRIPTS and not given.rows]
        chosen = {name: rows for name in names if name in SUITES
                  if (rows := [row for row in SUITES[name](workshop) if given.rows in row.name])}
        if not chosen and not scripts:
            sys.exit(f"bench: no row's name holds '{given.rows}'; --list names them")
        if given.list:
            return print(*(f"{name}: {r.name}" for name in chosen for r in chosen[name]),
                         *scripts, sep="\n")
        print(describe_machine() + "\n")
        if given.shrink > 1:
            print(f"Sizes are divided by {given.shrink}, so the targets do not apply.\n")
        sound = [run_suite(name, rows, not given.no_peers) for name, rows in chosen.items()]
    sound += [run_script(name) for name in scripts]
    sys.exit(0 if all(sound) else 1)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
