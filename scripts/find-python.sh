#!/bin/sh
# Prints the path of a Python with the first of the given versions that this machine has.
for version in "$@"; do
  for python in "python$version" python3 "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python \
    "$(uv python find "$version" 2>/dev/null)"; do
    "$python" -c "import ensurepip, sys; assert '%d.%d' % sys.version_info[:2] == '$version'; print(sys.executable)" \
      2>/dev/null && exit 0
  done
done
cat >&2 <<MESSAGE
Found no Python with venv among these versions: $*. Get one with any of
    uv python install $1
    pyenv install $1
    conda create -n py$1 python=$1 && conda activate py$1
    apt install python$1 python$1-venv
and run this again, or name one: make demo PYTHON=/path/to/python
MESSAGE
exit 1
