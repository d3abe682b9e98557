# `make demo` and `make test` make their own environment. PYTHON=… chooses the interpreter, and
# each version that is chosen so gets an environment of its own.
ifdef PYTHON
VERSION := $(shell "$(PYTHON)" -c "import sys; print('%d.%d' % sys.version_info[:2])")
$(if $(VERSION),,$(error PYTHON=$(PYTHON) cannot be run))
VENV ?= .venv-$(VERSION)
endif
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
	sh scripts/make-venv.sh $(VENV) "$(PYTHON)"
	touch $@
