#!/bin/sh
# Usage: make-venv.sh FOLDER [PYTHON]. Installs this checkout, with its test tools, in FOLDER.
set -eu
venv=$1
if [ ! -x "$venv/bin/python" ]; then
  python=${2:-$(sh scripts/find-python.sh 3.13 3.12 3.14 3.11 3.10 3.9 3.7)}
  "$python" -m venv "$venv"
fi
version=$("$venv/bin/python" -c "import sys; print('%d.%d' % sys.version_info[:2])")
set --
[ ! -f "constraints/python$version.txt" ] || set -- -c "constraints/python$version.txt"
echo "Installing skipthought in $venv, under Python $version" >&2
"$venv/bin/python" -m pip install --quiet --upgrade pip
"$venv/bin/python" -m pip install --quiet "$@" -e ".[test]"
