#!/usr/bin/env bash
# Installs the last commit in each way that a user might, removes what it was built from, and then
# uses each installation. It leaves the packages and the source archive in build/packages.
set -euo pipefail
cd "$(dirname "$0")/../.."
top=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The sources are the same each time, so they are compiled once.
export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_DIR=$work/cache CCACHE_NOHASHDIR=1
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" && false; }; }

install_from() {
  export CCACHE_BASEDIR=$work/$1
  quietly cmake -S "$1" -B "$1/build" -DBUILD_TESTING=OFF -DCOVARY_WERROR=ON "${@:2}"
  quietly cmake --build "$1/build"
  quietly cmake --install "$1/build" --prefix "$work/from-$1"
}

git clone --quiet "file://$top" clone
install_from clone
quietly cmake --build clone/build --target package package_source
rm -rf "$top/build/packages"
mkdir -p archive "$top/build/packages"
cp clone/build/covary[-_]*.{deb,tar.gz} "$top/build/packages"
tar --extract --file clone/build/covary-*.tar.gz --directory archive --strip-components 1
diff --recursive --exclude build --exclude .git clone archive
install_from archive -DCMAKE_INSTALL_LIBDIR=lib64 -DCOVARY_GDAL=OFF

# pip builds from the archive, with no index to fetch from.
python=/usr/bin/python3
export PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 CMAKE_ARGS=-DCOVARY_WERROR=ON
"$python" -m venv from-wheel
mkdir pip-temporary
TMPDIR=$work/pip-temporary CCACHE_BASEDIR=$work/pip-temporary \
  quietly from-wheel/bin/pip wheel --no-deps --wheel-dir "$top/build/packages" clone/build/covary-*.tar.gz

# Unpacked and not installed, which leaves this machine as it was.
quietly apt-get install --simulate ./clone/build/covary_*.deb
if dpkg-deb --field clone/build/covary_*.deb Depends | grep gdal; then exit 1; fi
dpkg-deb --extract clone/build/covary_*.deb from-deb
rm -rf clone archive

if [[ $(uname -m) == x86_64 ]]; then
  echo "a processor without AVX"
  cp "$top/examples/data/mcycle.csv" .
  fit() { "$@" from-clone/bin/covary fit mcycle.csv -k 'se + sho' | grep -o 'evidence  .......'; }
  old_processor=(env -u OPENBLAS_CORETYPE qemu-x86_64 -cpu Nehalem)
  "${old_processor[@]}" from-clone/bin/covary --version | grep -q baseline
  evidence=$(fit "${old_processor[@]}")
  echo "$evidence"
  [[ $evidence == "$(fit env)" ]]
fi

echo "with and without GDAL"
project='print(gp.reproject(155, 463, "EPSG:28992 km", "EPSG:28992"))'
from-deb/usr/bin/covary -e "$project" | grep -q 463000
(from-archive/bin/covary -e "$project" || true) 2>&1 | grep -q 'install libgdal-dev'

# This test moves each installation elsewhere.
for lib in from-clone/lib from-archive/lib64 from-deb/usr/lib; do
  echo "${lib%/*}"
  COVARY_SOURCE=$top COVARY_LUA=lua5.4 COVARY_LIB=${lib##*/} LUA_PATH="$top/tests/support/?.lua" \
    lua5.4 "$top/tests/project/test_install.lua" "$work/${lib%/*}"
done

echo "the wheel"
from-wheel/bin/pip install --quiet --no-deps "$top"/build/packages/covary-*.whl
# NumPy is all that the environment has besides.
ln -s "$("$python" -c 'import numpy; print(*numpy.__path__)')" from-wheel/lib/python3*/site-packages
from-wheel/bin/python "$top/tests/python/installed.py"
from-wheel/bin/covary -e "$project" | grep -q 463000
