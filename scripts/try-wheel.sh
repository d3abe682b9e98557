#!/bin/sh
# Usage: try-wheel.sh VENV. Builds an sdist and from it a wheel, and trains and encodes with that
# outside the checkout. VENV supplies the dependencies.
set -eu
python=$(cd "$1" && pwd)/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$python" -m pip install --quiet -c constraints/lint.txt build
"$python" -m build --outdir "$work" . >"$work/log" 2>&1 || { cat "$work/log"; exit 1; }
cd "$work"
"$python" -m pip install --quiet --no-deps --target site ./*.whl
export PYTHONPATH="$work/site"
"$python" -c "import skipthought, sys; sys.exit('/site/' not in skipthought.__file__)"
test -f site/skipthought/py.typed
test -f site/skipthought/evaluation/report.html
test -f site/skipthought/serving/page.html
site/bin/skipthought --version
site/bin/skipthought train --config demo --run-dir run \
  --set train.max_steps=2 --set embedding.init=random --set train.kernel=fast
site/bin/skipthought train --config search --run-dir words \
  --set data.corpus=gensim:lee --set embedding.size=16 --set train.max_steps=2
echo "It was late." | site/bin/skipthought encode run - --output vector.npy
