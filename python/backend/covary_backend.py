"""Builds Covary's wheel through CMake, for pip (PEP 517). It needs only Python's own library.

CMAKE_ARGS adds options for CMake, and CMAKE_BUILD_PARALLEL_LEVEL limits its jobs.
"""
import base64
import hashlib
import io
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
#: Every Linux has these, and a process can hold only one of each.
SYSTEM = re.compile(r"(ld-linux|lib(c|m|dl|rt|pthread|mvec|gcc_s|stdc\+\+|tinfo)\.so)")
#: With this flag, the search path of a module also serves the libraries that it loads.
INHERITED_PATH = "-Wl,--disable-new-dtags"
LAUNCHER = '''#!python
import importlib.util, os, signal, sys
for ignored in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored, signal.SIG_DFL)
folder = os.path.dirname(importlib.util.find_spec("covary").origin)
os.execv(os.path.join(folder, "bin", "covary"), ["covary", *sys.argv[1:]])
'''

Settings = dict[str, str] | None


def release() -> str:
    version = re.search(r"project\(Covary VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert version
    return f"covary-{version[1]}"


def metadata() -> bytes:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = ["Metadata-Version: 2.2", "Name: covary", f"Version: {release().partition('-')[2]}",
             f"Summary: {project['description']}", f"Requires-Python: {project['requires-python']}",
             "Description-Content-Type: text/markdown"]
    lines += [f"Requires-Dist: {needed}" for needed in project["dependencies"]]
    for extra, needs in project["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}"]
        lines += [f'Requires-Dist: {needed}; extra == "{extra}"' for needed in needs]
    return "\n".join([*lines, "", (ROOT / project["readme"]).read_text("utf-8")]).encode()


def compile_in(build: Path) -> None:
    if not shutil.which("cmake"):
        sys.exit("Covary needs CMake and a few libraries to build; docs/installing.md lists them.")
    flags = f"{os.environ.get('LDFLAGS', '')} {INHERITED_PATH}"
    subprocess.run(["cmake", "-S", ROOT, "-B", build, "--log-level=WARNING", "-DBUILD_TESTING=OFF",
                    "-DCOVARY_MPI=OFF", "-DCMAKE_SKIP_INSTALL_RULES=ON",
                    f"-DCOVARY_PYTHON={sys.executable}",
                    *shlex.split(os.environ.get("CMAKE_ARGS", ""))],
                   env=os.environ | {"LDFLAGS": flags}, check=True)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    subprocess.run(["cmake", "--build", build, "--parallel", jobs, "--target", "python_engine",
                    "program"], check=True)


def binaries(build: Path) -> dict[str, bytes]:
    """Ours, and the libraries that they need, by their places in the package.

    Each library gets a name of its own, so that it can neither stand in for the copy that NumPy or
    PyTorch needs, nor give way to that. The name is as long as before, so nothing in a file moves.
    GDAL is left to the system, so the module that needs it is no root.
    """
    roots = {"_engine.abi3.so": build / "python/covary/_engine.abi3.so",
             "bin/covary": build / "bin/covary"}
    listing = subprocess.run(["ldd", *roots.values()], capture_output=True, text=True, check=True)
    needed = {name: Path(path) for name, path in re.findall(r"(\S+) => (.+) \(0x", listing.stdout)
              if not SYSTEM.match(name)}
    renamed = {name: name if name.startswith("libcovary.") else name.replace(".so", ".cv")
               for name in needed}
    paths = roots | {f"lib/{renamed[name]}": path for name, path in needed.items()} | {
        str(path.relative_to(build)): path for path in build.glob("lib/covary/**/*.so")}
    files = {place: path.read_bytes() for place, path in paths.items()}
    for old, new in renamed.items():
        files = {place: data.replace(f"{old}\0".encode(), f"{new}\0".encode())
                 for place, data in files.items()}
    return files


def write_wheel(path: Path, files: dict[str, bytes], record_name: str) -> None:
    record = ""
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(data)}\n"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in (files | {record_name: f"{record}{record_name},,\n".encode()}).items():
            entry = zipfile.ZipInfo(name)
            is_program = data.startswith((b"\x7fELF", b"#!"))
            entry.external_attr = (0o100755 if is_program else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)


def build_wheel(wheel_directory: str, config_settings: Settings = None,
                metadata_directory: str | None = None) -> str:
    # Beside the sources, so that a compiler cache sees the paths of any other build.
    with tempfile.TemporaryDirectory(prefix="build-",
                                     dir=ROOT if os.access(ROOT, os.W_OK) else None) as build:
        compile_in(Path(build))
        package = binaries(Path(build))
    package |= {path.name: path.read_bytes()
                for path in sorted((ROOT / "python/covary").iterdir()) if path.is_file()}
    package["include/covary/plugin.h"] = (ROOT / "core/include/covary/plugin.h").read_bytes()
    tag, about = f"cp311-abi3-linux_{platform.machine()}", f"{release()}.dist-info"
    files = {f"covary/{place}": data for place, data in package.items()} | {
        f"{release()}.data/scripts/covary": LAUNCHER.encode(),
        f"{about}/METADATA": metadata(),
        f"{about}/WHEEL": ("Wheel-Version: 1.0\nGenerator: covary_backend\n"
                           f"Root-Is-Purelib: false\nTag: {tag}\n").encode()}
    name = f"{release()}-{tag}.whl"
    write_wheel(Path(wheel_directory, name), files, f"{about}/RECORD")
    return name


def prepare_metadata_for_build_wheel(metadata_directory: str,
                                     config_settings: Settings = None) -> str:
    folder = Path(metadata_directory, f"{release()}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_bytes(metadata())
    return folder.name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    def choose(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        is_made = re.search(r"^[^/]+/(build[^/]*|dist|\.git|\.?venv)$|/(__pycache__|\.mypy_cache)$",
                            entry.name)
        return None if is_made else entry
    name, about = f"{release()}.tar.gz", tarfile.TarInfo(f"{release()}/PKG-INFO")
    about.size = len(metadata())
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        archive.add(ROOT, release(), filter=choose)
        archive.addfile(about, io.BytesIO(metadata()))
    return name
