# `make demo` and `make test` make their own environment. PYTHON=… chooses the interpreter.
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := runs/demo

.PHONY: demo test kills lint

demo: $(VENV)/installed
	$(BIN)/skipthought train --config configs/demo.yaml --run-dir $(DEMO)
	$(BIN)/python examples/demo.py $(DEMO)

test: $(VENV)/installed
	$(BIN)/python -m pytest $(TESTS)

kills: $(VENV)/installed
	SKIPTHOUGHT_KILL_ROUNDS=10 $(BIN)/python -m pytest tests/training/test_crashes.py -k killed

lint: $(VENV)/installed
	$(BIN)/python -m pip install --quiet -c constraints/lint.txt ruff mypy types-PyYAML
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy skipthought train.py export.py

$(VENV)/installed: setup.py $(wildcard constraints/*.txt)
	sh scripts/make-venv.sh $(VENV) $(PYTHON)
	touch $@
