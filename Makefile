PYTHON ?= python3
HOST ?= 127.0.0.1
PORT ?= 8000
BIN := .venv/bin

.PHONY: run test lint benchmark

run: .venv/.product
	@exec $(BIN)/causaltime serve --host $(HOST) --port $(PORT)

# The kernels are compiled first, for all to share. Four processes suit even two cores, as the fault tests mostly wait.
test: .venv/.tools
	$(BIN)/causaltime compile
	$(BIN)/pytest --numprocesses 4 --dist loadfile

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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
