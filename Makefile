BIN := .venv/bin

.PHONY: setup demo test lint bench image nextflow seurat5

setup:
	@scripts/setup.sh

demo: setup
	mkdir -p demo
	$(BIN)/scituna-bridge simulate -o demo/counts.h5ad --force --scenario atlas --cells 1800 --batches 3
	$(BIN)/scituna-bridge integrate demo/counts.h5ad -o demo/corrected.h5ad --force \
		--report demo/report.html --report-label-key cell_type

test: setup
	$(BIN)/pytest $(TESTS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

image:
	scripts/image.sh

nextflow: setup
	scripts/nextflow.sh

seurat5:
	scripts/seurat5.sh

bench: setup
	$(BIN)/python -m benchmarks $(BENCH)
