# ENV=DIR uses an existing environment, such as one made from environment.yml, in place of .venv.
# PINS= installs the newest libraries in place of those behind the published results.
PYTHON ?= python3
ENV := .venv
PINS := -c constraints.txt
JOBS := 2
NAME :=

BIN := $(ENV)/bin
# Named after this checkout, as the editable install points at one checkout only.
INSTALLED := $(ENV)/.fbal-$(firstword $(shell pwd | cksum))
BUILD := $(BIN)/python -m book.tools.build

# Work is spread over processes, and one thread each keeps sums in one order.
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1
export MKL_NUM_THREADS := 1

.PHONY: book update site chapter screenshots test breakages lint reproduce setup clean

book: setup  # run every notebook, then build _build/html
	$(BUILD) --jobs $(JOBS)

site: setup  # build _build/html from the notebooks as they are
	$(BUILD) --no-run

chapter: setup  # run and build one chapter alone
	$(BUILD) --only $(or $(NAME),$(error Name it: make chapter NAME=quickstart))

screenshots: SITE = _build/chapters/$(NAME)/_build/html
screenshots: setup  # of a page from `make chapter`, or from SITE=_build/html
	$(BIN)/python -m book.tools.browser $(SITE) $(NAME)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest -n $(JOBS) --dist worksteal --ignore tests/test_site.py
	FBAL_STORE=verify $(BUILD) --scratch --jobs $(JOBS)
	FBAL_SITE=_build/check/_build/html $(BIN)/pytest -n $(JOBS) tests/test_site.py

breakages: setup  # check that the chapters' tests fail when the code is broken
	$(BIN)/python -m book.tools.breakages

update: setup  # carry the stored results over to edited code, if a sample of each comes out the same
	FBAL_STORE=update $(BUILD) --jobs $(JOBS) $(NAME:%=--only %)

# Its own cache lets it resume, and is removed at the end so that the next run starts afresh.
# NAME=CHAPTER recomputes that chapter's results alone. FBAL_SCHEDULER=ADDRESS uses a Dask cluster.
RESUME := .cache/reproduce$(NAME:%=-%)
reproduce: export FBAL_CACHE_DIR := $(CURDIR)/$(RESUME)
reproduce: setup  # recompute every policy and stored result; run it again to resume
ifeq ($(filter-out cost,$(NAME)),)
	$(BIN)/python -m pip install --quiet $(PINS) --editable ".[bench]"
endif
	$(if $(NAME),,$(BIN)/python data/build_policies.py)
	FBAL_STORE=publish $(BUILD) --jobs 1 $(NAME:%=--only %)
	rm -rf $(RESUME)

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
ifeq ($(ENV),.venv)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(ENV)
	$(BIN)/python -m pip install --quiet torch==2.13.0
	$(BIN)/python -m pip install --quiet $(PINS) --editable ".[book,test]"
else
	$(BIN)/python -m pip install --quiet --editable ".[book,test]"
endif
	rm -f $(ENV)/.fbal-*
	touch $@

clean:
	rm -rf _build
