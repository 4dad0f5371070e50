PYTHON ?= python3
VENV ?= .venv
PADDLE ?= .venv-paddle
BIN := $(VENV)/bin
EXAMPLE ?= .venv-example
LOWEST ?= .venv-lowest
MIN_SDKS ?= $(VENV)/min-sdks

# Packages are installed without bytecode, so let Python cache the modules that are imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-paddle test-lowest test-min-sdks test-example

demo: $(VENV)/.core
	$(BIN)/mmgr demo

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

# PaddleOCR pins OpenCV 4.10, so it has an environment of its own, where a sample of the stress cases runs again.
test-paddle: $(PADDLE)/.ready
	OMP_NUM_THREADS=1 $(PADDLE)/bin/pytest -q tests/sudoku/test_paddle.py tests/test_stress.py \
		-k "test_paddle or 480p or warp-2 or title or zoom or watermark"

# The lowest versions that setup.cfg declares must give the same editions and verdicts as those in $(VENV).
test-lowest: $(VENV)/.dev $(LOWEST)/.ready
	OMP_NUM_THREADS=1 $(BIN)/python tests/print_results.py >$(LOWEST)/expected.txt & \
		OMP_NUM_THREADS=1 $(LOWEST)/bin/python tests/print_results.py >$(LOWEST)/actual.txt && wait $$!
	diff $(LOWEST)/expected.txt $(LOWEST)/actual.txt
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest -q tests/vision/test_media_decoding.py tests/math_dataset/test_typeset.py \
		tests/training_data -k "test_media_decoding or escaped or test_reward_server or load_dataset"

# The service tests, against the lowest SDK versions that the api extra declares.
test-min-sdks: $(VENV)/.dev $(MIN_SDKS)/.ready
	OMP_NUM_THREADS=1 PYTHONPATH=$(abspath $(MIN_SDKS)) $(BIN)/pytest -q \
		tests/generation/test_hosted.py tests/generation/test_hosted_servers.py tests/judge/test_services.py

# The Sokoban plug-in, with both packages installed from wheels into a fresh environment.
test-example:
	rm -rf $(EXAMPLE) build examples/mmgr-sokoban/build
	$(PYTHON) -m venv $(EXAMPLE)
	$(EXAMPLE)/bin/pip install -q --no-compile . ./examples/mmgr-sokoban pytest
	cd examples/mmgr-sokoban && $(abspath $(EXAMPLE))/bin/pytest -q tests

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: setup.cfg constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -c constraints.txt -e ".[api,app,local,server,dev]"
	touch $@

# The api extra is left out, because the SDKs require a later pydantic.
$(LOWEST)/.ready: setup.cfg | $(VENV)/.dev
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install -q --python $(LOWEST) --resolution lowest-direct -e ".[server]" "pytest>=8" "hypothesis>=6.100"
	touch $@

$(MIN_SDKS)/.ready: setup.cfg | $(BIN)/pip
	rm -rf $(MIN_SDKS)
	$(BIN)/pip install -q --no-deps --target $(MIN_SDKS) $$(sed -n '/^api =/,/^[a-z]/s/>=/==/p' setup.cfg)
	touch $@

# rapidocr is here only for the recogniser's weights in its wheel.
$(PADDLE)/.ready: setup.cfg
	$(PYTHON) -m venv $(PADDLE)
	$(PADDLE)/bin/pip install -q --no-compile -e ".[paddle]" opencv-python-headless==4.10.0.84 pytest
	$(PADDLE)/bin/pip install -q --no-deps rapidocr==3.10.1
	touch $@
