#!/bin/sh
# Usage: try-install.sh PYTHON SOURCE. SOURCE is the absolute path of a wheel, or a git URL.
# Installs it as a user would, with no constraints, and uses it outside the checkout.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$1" -m venv "$work/venv"
cd "$work"
PATH=$work/venv/bin:$PATH
pip install --quiet "$2"
test -f venv/lib/*/site-packages/skipthought/py.typed
test -f venv/lib/*/site-packages/skipthought/evaluation/report.html
test -f venv/lib/*/site-packages/skipthought/apps/serve/page.js
skipthought --version
python -c "for n in range(200): print('Boat %d left port. It sank near reef %d.' % (n, n))" >boats.txt
skipthought train --config demo --run-dir network --set train.max_steps=2 \
  --set data.corpus=boats.txt --set embedding.init=word2vec --set train.kernel=fast
tensorboard --logdir network --inspect | grep dev_perplexity
skipthought train --config search --run-dir words --set data.corpus=boats.txt \
  --set data.format=documents --set embedding.size=16 --set train.max_steps=2
echo "It was late." | skipthought encode words - --output vector.npy
skipthought index words boats.txt --format documents --output index
skipthought search index --query "reef 17" --mode bm25 --top 1 | grep "Boat 17 "
python -c "for n in range(20): print('__label__boat Boat %d sank.\n__label__cart Cart %d broke.' % (n, n))" >rows.txt
skipthought train --config classify --run-dir labels --set data.corpus=rows.txt \
  --set model.word_share=1 --set embedding.size=16
echo "Boat 3 sank." | skipthought classify labels - --explain --min-familiarity 0 | grep "^boat"
skipthought suggest labels boats.txt --count 2
