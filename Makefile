PYTHON ?= python3
HOST ?= 127.0.0.1
PORT ?= 8000
BIN := .venv/bin

.PHONY: run test lint docs benchmark

run: .venv/.product
	@exec $(BIN)/causaltime serve --host $(HOST) --port $(PORT)

# The kernels are compiled first, for all to share. Four processes suit even two cores, as the fault tests mostly wait.
test: .venv/.tools
	$(BIN)/causaltime compile
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Built afresh, as a link into a page that has changed is otherwise not checked again.
docs: .venv/.tools
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs/site --doctree-dir build/doctrees . build/site

benchmark: .venv/.tools
	$(BIN)/python -m benchmarks $(TOPIC)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.tools: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/.product
